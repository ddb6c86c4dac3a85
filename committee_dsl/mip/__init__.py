"""Sparse mixed-integer programs and the solvers that take them. Importing this loads no solver."""

from committee_dsl.mip.backend import Backend, Outcome, Settings
from committee_dsl.mip.program import Program
from committee_dsl.mip.sparse import Block

__all__ = ["Backend", "Block", "Outcome", "Program", "Settings"]
