"""From the text of a spec to a checked `Spec`.

text ─ tokens ─ parser ─▶ syntax nodes ─ checker ─▶ Spec
"""

from committee_dsl.language.reading import load, parse

__all__ = ["load", "parse"]
