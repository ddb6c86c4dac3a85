"""Committee classifiers: a few hyperplanes that vote.

Each name is imported on first use, so that predicting never waits for a solver to load.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from committee_dsl.comparison import Comparison
    from committee_dsl.data.options import ReadOptions
    from committee_dsl.data.read import read_table
    from committee_dsl.diagnostics import SpecError
    from committee_dsl.errors import CommitteeError, DataError, InputError, NoModelError, SolverError
    from committee_dsl.estimator import CommitteeClassifier
    from committee_dsl.fit.compiled import compile
    from committee_dsl.language import load, parse
    from committee_dsl.model.committee import Committee
    from committee_dsl.result import Result
    from committee_dsl.selection.compare import compare
    from committee_dsl.selection.solve import solve
    from committee_dsl.spec import Spec

__version__ = "0.1.0"

__all__ = [
    "Committee",
    "CommitteeClassifier",
    "CommitteeError",
    "Comparison",
    "DataError",
    "InputError",
    "NoModelError",
    "ReadOptions",
    "Result",
    "SolverError",
    "Spec",
    "SpecError",
    "compare",
    "compile",
    "load",
    "parse",
    "read_table",
    "solve",
]

_HOMES = {
    "Committee": "model.committee",
    "CommitteeClassifier": "estimator",
    "CommitteeError": "errors",
    "Comparison": "comparison",
    "DataError": "errors",
    "InputError": "errors",
    "NoModelError": "errors",
    "ReadOptions": "data.options",
    "Result": "result",
    "SolverError": "errors",
    "Spec": "spec",
    "SpecError": "diagnostics",
    "compare": "selection.compare",
    "compile": "fit.compiled",
    "load": "language",
    "parse": "language",
    "read_table": "data.read",
    "solve": "selection.solve",
}

if not TYPE_CHECKING:  # hidden, so that a type checker still reports a misspelt name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
