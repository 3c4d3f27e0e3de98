"""Compilation of numba kernels."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
import numpy as np

# An unsigned index lets numba skip its negative-index check in hot loops.
as_index = np.uint64


def jit_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` with numba, releasing the GIL and caching the result on disk.

    Kernels that call each other must be in the same file: numba's cache does not detect changes in other
    files. With NUMBA_DISABLE_JIT=1 the function runs as plain Python, for debugging.
    """
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]  # set at run time
        return function
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # no writable cache directory: compile at each launch
        compiled.enable_caching()
    return cast(Function, compiled)
