"""The program of a spec and a table, for a solver of the user's own."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from committee_dsl.data.dataset import prepare
from committee_dsl.errors import InputError
from committee_dsl.fit.finishing import committee_of, finish
from committee_dsl.fit.inputs import as_spec, as_table
from committee_dsl.fit.options import checked_formulation
from committee_dsl.fit.posing import Posed, pose_spec
from committee_dsl.fit.reporting import training_of
from committee_dsl.fit.sized_program import Decoder, lower_with_size
from committee_dsl.lowering.formulations import lower
from committee_dsl.mip.program import Program
from committee_dsl.model.committee import Committee
from committee_dsl.spec import Spec


@dataclass(frozen=True, eq=False)
class Compiled:
    """Variable `a[k, j]` of the program is member `k`'s weight on `(features[j] - centre[j]) / scale[j]`."""

    program: Program = field(repr=False)
    features: tuple[str, ...]
    centre: tuple[float, ...]
    scale: tuple[float, ...]
    _decoder: Decoder = field(repr=False)

    def decode(self, solution: ArrayLike) -> Committee:
        """The committee of a value for each of the program's variables, recounted. It claims no optimum."""
        values = np.asarray(solution, dtype=float)
        if values.shape == (len(self.program.cost) + 1,):  # an exported file may end with the constant `one`
            values = values[:-1]
        if values.shape != self.program.cost.shape or not np.isfinite(values).all():
            raise InputError(
                f"a solution is a number for each of the program's {len(self.program.cost)} variables"
            )
        posed, candidate = self._decoder(values)
        rule = finish(posed, candidate, as_it_is=True)
        if broken := [check.requirement for check in rule.checks if not check.holds]:
            raise InputError(f"recounted from its weights, this solution breaks {' and '.join(broken)}")
        return committee_of(posed, rule, training_of(posed, rule, seed=0))


def compile(
    spec: Spec | str,
    data: Any,
    y: Any = None,
    *,
    formulation: str = "tight",
    big_m: float | None = None,
    epsilon: float | None = None,
) -> Compiled:
    """Lower a spec and a table, given as to `solve`, to a sparse mixed-integer program."""
    chosen, spec = checked_formulation(formulation, big_m, epsilon), as_spec(spec)
    posed: Posed = pose_spec(spec, prepare(spec.schema, as_table(spec, data, y)))
    if spec.objective.size:
        if chosen.name == "paper":
            raise InputError(
                f"the paper's formulation cannot minimize {spec.objective.size}; use the default one"
            )
        lowered, decoder = lower_with_size(posed)
    else:
        lowered = lower(posed.problem, chosen)

        def decoder(solution: np.ndarray) -> tuple[Posed, Any]:
            return posed, lowered.decode(solution)

    names = tuple(posed.dataset.encoding.features[index].name for index in posed.features)
    centre, scale = lowered.scaling or (posed.problem.centre, posed.problem.scale)
    return Compiled(lowered.program, names, tuple(centre.tolist()), tuple(scale.tolist()), decoder)
