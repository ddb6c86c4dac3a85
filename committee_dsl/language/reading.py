"""The two ways in: a spec as text, or as a file."""

import os
import re
from collections.abc import Callable, Mapping
from typing import IO

from committee_dsl.common.decoding import decode
from committee_dsl.common.files import StrPath
from committee_dsl.errors import InputError
from committee_dsl.language import limits
from committee_dsl.language.checker import check
from committee_dsl.language.findings import Findings
from committee_dsl.language.params import with_params
from committee_dsl.language.parser import parse_document
from committee_dsl.language.source import Source
from committee_dsl.spec import Spec


def parse(text: str, file: str = "<spec>", params: Mapping[str, object] | None = None) -> Spec:
    """Check the text of a spec, or raise a `SpecError` with every finding. `file` names it in messages.

    `params` replaces the values of its `param` statements.
    """
    source = Source(with_params(Source(text, file), params) if params else text, file)
    findings = Findings()
    if re.fullmatch(r"[^\s#;]+\.cmt", source.text):
        findings.refuse(source.whole, f"this is a file's name, not a spec's text; pass load({text!r})")
    return check(parse_document(source, findings), source, findings)


def load(path: StrPath, encoding: str | None = None, params: Mapping[str, object] | None = None) -> Spec:
    """Read and check a spec file. It is UTF-8 unless a byte-order mark or `encoding` says otherwise."""
    file = os.fspath(path)
    return parse(decoded(read_bytes(file), file, encoding), file, params)


def decoded(data: bytes, file: str, encoding: str | None) -> str:
    try:
        return decode(data, encoding)
    except LookupError:
        raise InputError(f'unknown encoding "{encoding}"; try utf-8, windows-1251 or windows-1252') from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"cannot read {file}: line {line} is not {encoding or error.encoding} text; "
            "save the spec as UTF-8, or name its encoding, as in --encoding windows-1251"
        ) from None


def read_bytes(file: str, opener: Callable[[str, str], IO[bytes]] = open) -> bytes:
    try:
        with opener(file, "rb") as stream:
            data = stream.read(limits.MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror or error}") from None
    if len(data) > limits.MAX_BYTES:
        raise InputError(f"cannot read {file}: {limits.TOO_LONG}")
    return data
