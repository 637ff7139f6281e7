"""Looks at a matrix's entries in one pass, where NumPy would take five."""

from pra.kernels.jit import Array, kernel


@kernel()
def are_plain_counts(entries: Array) -> bool:
    """Whether all are whole numbers from 1. Adding 2 ** 52 rounds a fraction away."""
    odd = 0
    for at in range(len(entries)):
        entry = entries[at]
        odd |= (entry < 1.0) | (entry + 2.0**52 - 2.0**52 != entry) | (entry >= 2.0**52)
    return odd == 0
