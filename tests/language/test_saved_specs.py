"""A spec means the same however an editor, a chat or a word processor has saved it."""

import re
import unicodedata
from pathlib import Path

import pytest

from committee_dsl.errors import InputError
from committee_dsl.language import load, parse
from tests.language.samples import EVERYTHING, meaning

TEXT = EVERYTHING.replace("north", "Йошкар-Ола")
SAVED = {
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "windows lines": TEXT.replace("\n", "\r\n").encode(),
    "old mac lines": TEXT.replace("\n", "\r").encode(),
    "no last newline": TEXT.rstrip().encode(),
    "indented with tabs": TEXT.replace("\n", " \n\t").encode(),
    "no-break spaces": re.sub(r"(?<=[,=]) ", "\xa0", TEXT).encode(),
    "zero-width spaces": TEXT.replace("income", "in\u200bcome").encode(),
    "curly quotes": re.sub(r'"(.*?)"', r"“\1”", TEXT).encode(),
    "single quotes": TEXT.replace('"', "'").encode(),
    "decomposed letters": unicodedata.normalize("NFD", TEXT).encode(),
    "capitals": re.sub(r"(?m)^\w+", lambda word: word[0].capitalize(), TEXT).encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_the_meaning_is_the_same(way: str, tmp_path: Path) -> None:
    (tmp_path / "spec.cmt").write_bytes(SAVED[way])
    assert meaning(load(tmp_path / "spec.cmt")) == meaning(parse(TEXT))


def test_a_legacy_encoding_must_be_named(tmp_path: Path) -> None:
    path = tmp_path / "spec.cmt"
    path.write_bytes(TEXT.encode("cp1251"))
    with pytest.raises(InputError, match="line 2 is not utf-8 text"):
        load(path)
    with pytest.raises(InputError, match='unknown encoding "klingon"'):
        load(path, "klingon")
    assert load(path, "windows-1251") == parse(TEXT)


def test_a_file_that_is_no_spec_is_named(tmp_path: Path) -> None:
    (tmp_path / "big.csv").write_text("1,2\n" * 300_000)
    (tmp_path / "wide.cmt").write_text("members 1", encoding="utf-16-le")
    for name, message in [("none.cmt", "cannot read"), ("big.csv", "not the data"), ("wide.cmt", "utf-16le")]:
        with pytest.raises(InputError, match=message):
            load(tmp_path / name)
