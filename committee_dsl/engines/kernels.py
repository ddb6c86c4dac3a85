"""How the search and the prover compile their inner loops: on first use, and outside the time limit."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import prod
from types import CodeType
from typing import Any, TypeVar, cast

import numpy as np
from numba import config, njit, version_info
from numba.core import event
from numba.extending import is_jitted

from committee_dsl.common.arrays import Bools, Singles
from committee_dsl.engines.clock import LOADING

Value = TypeVar("Value")
Function = TypeVar("Function", bound=Callable[..., object])

# `nogil` kernels run on a plain thread pool; Numba's own parallel layer aborts under concurrent calls.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp", "nnan"}}
PADDING = 128  # more numbers than one turn of a vectorised loop takes
# `_load_directly` uses Numba's private parts, so it acts only on the version that it is tested with.
LOADS_DIRECTLY = tuple(version_info.short) == (0, 68) and not config.DISABLE_JIT
_this_thread = threading.local()


class CompilingCancelled(BaseException):
    """Not an `Exception`, which Numba would take for a fault in the kernel."""


def kernel(function: Function, allocates: bool = True) -> Function:
    """Compile a function that Python calls, and cache it on disk where some folder is writable."""
    options = _OPTIONS | {"no_cfunc_wrapper": True, "_nrt": allocates}
    # Numba notices only a change to the kernel's own file. So a hash of all else goes into its cache name.
    settings = [sorted(value) if isinstance(value, set) else value for value in options.values()]
    frozen = repr([settings, bool(config.BOUNDSCHECK), *_frozen_into(function, set())])
    function.__qualname__ += "_" + hashlib.sha256(frozen.encode()).hexdigest()[:8]
    try:
        compiled = njit(cache=True, **options)(function)
    except RuntimeError:
        return cast(Function, njit(**options)(function))
    if LOADS_DIRECTLY:
        _load_directly(compiled._cache)
    if not config.DISABLE_JIT:
        _recompile_if_damaged(compiled._cache)
    return cast(Function, compiled)


def in_place_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and so counts no references.

    `_nrt` is a private option of Numba's. Without it, a checklist takes half as long again to fit.
    """
    return kernel(function, allocates=False)


def step(function: Function, inline: bool = False) -> Function:
    """Compile a function that only kernels call. It may not allocate, which spares it reference counting."""
    options = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, njit(forceinline=inline, **options)(function))


def inline_step(function: Function) -> Function:
    """A step so short and frequent that the call would show. It takes longer to compile."""
    return step(function, inline=True)


def _load_directly(cache: Any) -> None:
    """Before it reads a cached kernel, Numba imports all that it could need to compile one, SciPy included.

    Skipping that saves a fifth of a short `cmtc solve`.
    """
    from numba.core.runtime import rtsys

    def load_overload(signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with cache._guard_against_spurious_io_errors():
            return cache._load_overload(signature, context)

    cache.load_overload = load_overload


def _recompile_if_damaged(cache: Any) -> None:
    """Numba would fail on every run over a file that a full disk or a crash has spoiled."""
    load = cache.load_overload

    def load_overload(signature: Any, context: Any) -> Any:
        try:
            return load(signature, context)
        except Exception:  # unpickling can raise anything
            cache.flush()

    cache.load_overload = load_overload


def padded_zeros(*shape: int) -> Singles:
    """For small arrays that a kernel updates.

    A loop over arrays that happen to lie close in memory is not vectorised, and then rounds differently. The
    padding keeps other arrays away, so that every run gives the same numbers.
    """
    return np.zeros(prod(shape) + 2 * PADDING, dtype=np.float32)[PADDING:-PADDING].reshape(shape)


def _frozen_into(function: Any, seen: set[object]) -> Iterator[object]:
    """A function's code, with every constant, record and step that it names, and theirs in turn."""
    code = function.__code__
    yield code.co_code, code.co_names, [c for c in code.co_consts if not isinstance(c, CodeType)]
    for value in map(function.__globals__.get, code.co_names):
        if is_jitted(value) and value not in seen:
            seen.add(value)
            yield from _frozen_into(value.py_func, seen)
        elif isinstance(value, np.ndarray | np.generic):
            yield value.dtype.str, value.tobytes()
        elif isinstance(value, int | float | tuple | str):
            yield value
        elif isinstance(value, type):
            yield value.__name__, getattr(value, "_fields", ())


@contextmanager
def before_compiling(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` while this thread compiles a kernel. It may raise, to end the wait."""
    _this_thread.notify = notify
    try:
        yield
    finally:
        del _this_thread.notify


def cancellable(task: Callable[[], Value], stop: Bools) -> Value:
    """Run a task. Once `stop[0]` is set, a kernel that it is compiling raises `CompilingCancelled`."""

    def check() -> None:
        if stop[0]:
            raise CompilingCancelled

    with before_compiling(check):
        return task()


class _Loading(event.Listener):  # type: ignore[misc]
    """Numba holds its lock both to read a cached kernel and to compile one."""

    def on_start(self, happening: Any) -> None:
        if happening.kind == "numba:compiler_lock":
            LOADING.begin()
        elif notify := getattr(_this_thread, "notify", None):
            LOADING.compiling = True
            notify()

    def on_end(self, happening: Any) -> None:
        if happening.kind == "numba:compiler_lock":
            LOADING.end()


event.register("numba:compiler_lock", _Loading())
event.register("numba:run_pass", _Loading())
