"""Serves the module paths that the first release's manual and pickles name, from where their contents live now."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_MOVED = {
    "comparison": ("result", "assess.compare.ranking"),
    "data": (),
    "data.columns": ("terms.column",),
    "data.encoding": ("terms.encoding",),
    "data.labels": ("encoding.labels",),
    "data.options": ("tables.options",),
    "diagnostics": ("spec.diagnostics",),
    "formulas": ("terms.formulas",),
    "spec.formulas": ("terms.formulas",),
    "model": (),
    "model.metrics": ("figures.metrics",),
    "model.training": ("figures.training",),
    "held_out": ("figures.held_out",),
    "model.committee": ("committee", "rule.model"),
    "requirements": ("spec.requirements",),
    "schema": ("spec.schema",),
}
_PREFIX = f"{__package__}."


class _MovedModules:
    """An import finder and loader. It is asked last, so it never hides a real module."""

    @classmethod
    def find_spec(cls, name: str, *_: object) -> ModuleSpec | None:
        is_moved = name.startswith(_PREFIX) and name.removeprefix(_PREFIX) in _MOVED
        return ModuleSpec(name, cls, is_package=True) if is_moved else None  # type: ignore[arg-type]

    @staticmethod
    def create_module(_: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        for home in _MOVED[module.__name__.removeprefix(_PREFIX)]:
            contents = vars(import_module(_PREFIX + home))
            vars(module).update({name: contents[name] for name in contents if not name.startswith("_")})


def serve_released_paths() -> None:
    sys.meta_path.append(_MovedModules)
