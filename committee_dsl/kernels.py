"""How the search and the prover compile their inner loops."""

from collections.abc import Callable
from typing import TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., object])

# `nogil` kernels run on a plain thread pool; Numba's own parallel layer aborts under concurrent calls.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp", "nnan"}}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    return cast(Function, njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS)(function))


def step(function: Function) -> Function:
    """Compile a function that only kernels call. It may not allocate, which spares it reference counting."""
    return cast(
        Function, njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    )
