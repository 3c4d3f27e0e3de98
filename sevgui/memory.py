"""A check of available memory before large allocations.

An overcommitting operating system would grant the allocation, and kill the process when it is used.
"""

import psutil

_UNCHECKED_BYTES = 16 * 2**20
_THREAD_RESERVE_BYTES = 400 * 2**20  # address space; a library that cannot start a thread crashes


def require_memory(byte_count: int) -> None:
    """Raise MemoryError if `byte_count` bytes, in addition to those in use, are not available."""
    if byte_count > _UNCHECKED_BYTES and byte_count > _get_available_bytes():
        raise MemoryError


def _get_available_bytes() -> int:
    """Return the free RAM plus swap, capped on Linux by the remaining address-space limit."""
    available_bytes, process = (
        int(psutil.virtual_memory().available + psutil.swap_memory().free),
        psutil.Process(),
    )
    if psutil.LINUX and (address_limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        return min(available_bytes, int(address_limit - process.memory_info().vms - _THREAD_RESERVE_BYTES))
    return available_bytes
