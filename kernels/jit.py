"""Runs a function's source as plain Python while work is small, and through Numba once it is not.

Compiled code is cached on disk, under a name that hashes the source, the helpers that it may call
and the compile flags. Numba's own key covers neither of the last two.
"""

import inspect
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from hashlib import blake2b
from math import inf
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
F = TypeVar("F", bound=Callable[..., Any])

# Kernels allocate nothing, so they need no reference counts, which are slow to compile and run.
_FLAGS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# What a kernel may do as plain Python: (loop steps in one run, seconds in all). Importing Numba
# costs more than loading one more kernel, so there is more patience before the first.
_PATIENCE_COLD, _PATIENCE_WARM = (100_000, 0.3), (2_000, 0.02)
_PLAIN_STEP, _LONGEST_PLAIN_RUN = 2e-7, 1.0  # seconds
_deadline = ContextVar("deadline", default=inf)

HELPERS: dict[str, Callable[..., Any]] = {}
_unregistered: list[Callable[..., Any]] = []
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):  # a child must not inherit a compile in progress
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def helper(function: F) -> F:
    """Marks a plain function that kernels may call."""
    HELPERS[function.__name__] = function
    _unregistered.append(function)
    return function


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("PRA_CACHE") or user_cache_path("pdatalog")) / "kernels"


@cache
def _library_digest() -> bytes:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return blake2b(b"".join(path.read_bytes() for path in sources)).digest()


class Underestimated(Exception):
    """Plain Python was given up midway. Call the kernel again, with fresh arrays."""


def _watched_range(*bounds: int) -> range:
    steps = range(*bounds)
    if time.perf_counter() + len(steps) * _PLAIN_STEP > _deadline.get():
        raise Underestimated
    return steps


class Kernel:
    """The function `name` in `source`. Arrays named in `writes` are the only ones it changes.

    Where its work can only be guessed, `may_restart` lets it raise `Underestimated`.
    """

    warm = False  # whether any kernel has been compiled or loaded in this process

    def __init__(
        self, source: str, name: str, writes: Sequence[str], may_restart: bool = False
    ) -> None:
        self.source, self.name, self.writes = source, name, frozenset(writes)
        self.compiled: dict[tuple[Any, ...], Callable[..., Any]] = {}  # by the arguments' types
        self._plain = self._define("<pdatalog>")
        self._seconds = 0.0
        if may_restart and not os.environ.get("PRA_JIT"):
            self._plain.__globals__["range"] = _watched_range

    def __call__(self, work: float, *args: Any) -> Any:
        """Runs the kernel, which is expected to take about `work` loop steps."""
        if not self.compiled and not self._worth_compiling(work):
            start = time.perf_counter()
            _deadline.set(start + _LONGEST_PLAIN_RUN)
            try:
                with np.errstate(all="ignore"):
                    return self._plain(*map(_plain_argument, args))
            except Underestimated:
                self._seconds = inf
                raise
            finally:
                self._seconds += time.perf_counter() - start
        # One source may meet other types: it does not say which columns hold codes or numbers.
        types = tuple([arg.dtype if type(arg) is np.ndarray else type(arg) for arg in args])
        return (self.compiled.get(types) or self._compile(types, args))(*args)

    def _worth_compiling(self, work: float) -> bool:
        if mode := os.environ.get("PRA_JIT"):
            return mode == "always"
        steps, seconds = _PATIENCE_WARM if Kernel.warm else _PATIENCE_COLD
        return work > steps or self._seconds > seconds

    def _define(self, filename: str, module_name: str = "pdatalog_kernel") -> Callable[..., Any]:
        # The text in memory is run, never the file, which only gives Numba's cache an anchor.
        module = sys.modules[module_name] = ModuleType(module_name)
        exec(compile(self.source, filename, "exec"), module.__dict__)
        function: Callable[..., Any] = getattr(module, self.name)
        return function

    def _compile(self, types: tuple[Any, ...], args: Sequence[Any]) -> Callable[..., Any]:
        import numba
        from numba.extending import register_jitable

        with _lock:
            if types not in self.compiled:
                while _unregistered:
                    register_jitable(**_FLAGS)(_unregistered.pop())
                names = inspect.signature(self._plain).parameters
                signature = tuple(
                    numba.typeof(arg).copy(readonly=name not in self.writes)
                    if isinstance(arg, np.ndarray)
                    else numba.typeof(arg)
                    for name, arg in zip(names, args, strict=True)
                )
                self.compiled[types] = self._through_cache(signature)
                Kernel.warm = True
            return self.compiled[types]

    def _through_cache(self, signature: tuple[Any, ...]) -> Any:
        import numba

        checked = numba.config.BOUNDSCHECK  # type: ignore[attr-defined]
        identity = repr((self.source, signature, numba.__version__, checked))
        name = "k" + blake2b(identity.encode() + _library_digest(), digest_size=12).hexdigest()
        try:
            path = cache_folder() / name / "kernel.py"
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                draft = path.with_suffix(f".{os.getpid()}")
                draft.write_text(self.source, encoding="utf-8")
                with suppress(FileExistsError):  # another process was first
                    os.link(draft, path)
                draft.unlink()
            # Numba would run damaged machine code, so its files are checked first.
            seal = path.with_name("checksum")
            if not seal.exists() or seal.read_bytes() != _checksum(path.parent):
                _forget(path.parent)
            function = self._define(str(path), f"pdatalog_{name}")
            compiled: Any = numba.njit([signature], nogil=True, cache=True, **_FLAGS)(function)
            if compiled.stats.cache_misses:
                seal.write_bytes(_checksum(path.parent))
            return compiled
        except Exception:  # the cache is unwritable or damaged; a real fault comes again below
            with suppress(OSError, RuntimeError):
                _forget(cache_folder() / name)
            return numba.njit([signature], nogil=True, **_FLAGS)(self._define("<pdatalog>"))


def _checksum(folder: Path) -> bytes:
    return blake2b(b"".join(path.read_bytes() for path in sorted(folder.rglob("*.nb?")))).digest()


def _forget(folder: Path) -> None:
    for stale in folder.rglob("*.nb?"):
        stale.unlink(missing_ok=True)


def _plain_argument(arg: Any) -> Any:
    """A memoryview gives Python numbers, which are quicker than NumPy's and never wrap round."""
    return arg.data if isinstance(arg, np.ndarray) and arg.dtype.kind != "c" else arg


def kernel(*writes: str) -> Callable[[Callable[..., Any]], Kernel]:
    """Makes a `Kernel` of a hand-written function, which may use its module's other names."""

    def decorate(function: Callable[..., Any]) -> Kernel:
        body = inspect.getsource(function).split("\n", 1)[1]
        used = {*function.__code__.co_names, "Array"} & function.__globals__.keys()
        header = f"from {function.__module__} import {', '.join(sorted(used))}\n\n\n"
        return Kernel(header + body, function.__name__, writes)

    return decorate
