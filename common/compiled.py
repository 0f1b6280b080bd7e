"""How code is compiled: cached kernels that Python calls, and the routines inside them."""

import re
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from numba import njit

from floortrack.common.kernel_cache import open_cache
from floortrack.common.routines import RoutineCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_njit: Any = njit  # its stubs lack the private options
_IMPORT = re.compile(r"^from (floortrack[\w.]*) import (\w*)", re.MULTILINE)
_INTERNAL = {
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": RoutineCompiler,
}
_MATH = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz"}}


def routine(function: Function) -> Function:
    """Compile a function that only compiled code calls, and that makes no arrays.

    It then needs no reference counting, which would otherwise cost more than the arithmetic.
    """
    return _njit(_nrt=False, **_INTERNAL, **_MATH)(function)


def inlined(function: Function) -> Function:
    """A `routine` so hot that it is compiled into its callers, for their constant arguments."""
    return _njit(_nrt=False, forceinline=True, **_INTERNAL, **_MATH)(function)


def allocating(function: Function) -> Function:
    """Compile a function that only compiled code calls, and that makes arrays."""
    return _njit(_nrt=True, **_INTERNAL, **_MATH)(function)


def kernel(function: Function) -> Function:
    """Compile a function for Python to call, without the GIL, and keep it on disk."""
    return _cached(function, nogil=True, no_cfunc_wrapper=True, **_MATH)


def brief(function: Function) -> Function:
    """A `kernel` that keeps the GIL, since winning it back could take longer than the work."""
    return _cached(function, no_cfunc_wrapper=True, **_MATH)


def compiled(function: Function) -> Function:
    """Compile a function for both Python and compiled code to call, and keep it on disk."""
    return _cached(function, error_model="numpy")


def _cached(function: Function, **options: Any) -> Function:
    # Numba names the cache after the function and would miss edits to the files it calls into.
    function.__qualname__ += f"_{_fingerprint(function.__module__):08x}"
    dispatcher = _njit(**options)(function)
    dispatcher._cache = open_cache(function)  # what cache=True does, with a cache of our own
    return dispatcher


@cache
def _fingerprint(module: str) -> int:
    """A checksum of a loaded module's source, and of all of ours that it imports."""
    source = Path(sys.modules[module].__file__ or "").read_text("utf-8")
    imported = [
        _fingerprint(f"{package}.{name}" if f"{package}.{name}" in sys.modules else package)
        for package, name in _IMPORT.findall(source)
    ]
    return zlib.crc32(f"{source}{imported}".encode())
