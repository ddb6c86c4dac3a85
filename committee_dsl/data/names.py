"""Matches names and values as a person would, and quotes them in messages."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff\u00ad"))
_WHOLE_NUMBER = re.compile(r"([+-]?\d+)[.,]00?")
_LONGEST_QUOTE = 60


def tidied(text: str) -> str:
    """Without the spaces and invisible marks that a reader would not notice."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def value_key(text: str) -> str:
    """Equal for two spellings of one label or category. `1.0` is `1`, but `01` and `1.10` are their own."""
    key = tidied(unicodedata.normalize("NFKC", text)).casefold()
    whole = _WHOLE_NUMBER.fullmatch(key)
    return whole[1] if whole else key


def name_key(name: str) -> str:
    return re.sub(r"[\s_]+", "", tidied(unicodedata.normalize("NFKC", name)).casefold()) or name


class NameIndex:
    """Finds a name exactly, or else whatever its letter case, spaces and underscores."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_key: dict[str, list[str]] = {}
        for name in names:
            self._by_key.setdefault(name_key(name), []).append(name)

    def matches(self, name: str) -> list[str]:
        alike = self._by_key.get(name_key(name), [])
        return [name] if name in alike else alike

    def find(self, name: str) -> str | None:
        matches = self.matches(name)
        return matches[0] if len(matches) == 1 else None


def quoted(text: str) -> str:
    short = text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "..."
    return '"' + "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in short) + '"'


def some_of(texts: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(map(quoted, texts[:most]))
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def in_spec(name: str) -> str:
    """A column's name as a spec must write it."""
    return name if name.isidentifier() else quoted(name)


def suggestion(word: str, known: Sequence[str], plural: str) -> str:
    by_folded = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(word[:_LONGEST_QUOTE].casefold(), by_folded, n=1, cutoff=0.7)
    return f"did you mean {quoted(by_folded[close[0]])}?" if close else f"the {plural} are {some_of(known)}"
