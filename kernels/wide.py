"""Numbers of unlimited range, held as `complex(m, e)` for m × 2 ** e.

`m` carries the sign and stays within 2 ** ±256, or is 0. `e` is any float, so `exp` and powers
cost no more than a logarithm, and a number that fits a float stays exact with e = 0.
"""

import math

import numpy as np

from pra.kernels.jit import Array, helper
from pra.kernels.scalar import INF, NAN, any_of, floor, probability

_LARGE, _SMALL = 2.0**256, 2.0**-256
_LN2 = math.log(2.0)


@helper
def scaled(m: float, e: float) -> complex:
    if _SMALL <= abs(m) <= _LARGE:
        return complex(m, e)
    if m == 0.0:
        return 0j
    fraction, shift = math.frexp(m)
    return complex(fraction, e + shift)


@helper
def widen(a: float) -> complex:
    return scaled(a, 0.0)


@helper
def narrow(a: complex) -> float:
    if a.imag == 0.0:
        return a.real
    if abs(a.imag) < 1000.0:
        return a.real * math.pow(2.0, a.imag)
    half = math.pow(2.0, min(a.imag / 2.0, 1000.0))
    return a.real * half * half


@helper
def settled(a: complex) -> complex:
    """The same number with a whole exponent. Those add exactly, however many there are."""
    whole = floor(a.imag)
    return a if whole == a.imag else scaled(a.real * math.pow(2.0, a.imag - whole), whole)


@helper
def wide_multiply(a: complex, b: complex) -> complex:
    return scaled(a.real * b.real, a.imag + b.imag)


@helper
def wide_divide(a: complex, b: complex) -> complex:
    return scaled(a.real / b.real, a.imag - b.imag) if b.real != 0.0 else complex(NAN, 0.0)


@helper
def wide_share(a: complex, b: complex) -> complex:
    return scaled(a.real / b.real, a.imag - b.imag) if b.real != 0.0 else complex(0.0 * a.real, 0.0)


@helper
def wide_negate(a: complex) -> complex:
    return complex(-a.real, a.imag)


@helper
def wide_abs(a: complex) -> complex:
    return complex(abs(a.real), a.imag)


@helper
def wide_add(a: complex, b: complex) -> complex:
    if a.real == 0.0 or b.real == 0.0 or a.imag == b.imag:
        return scaled(a.real + b.real, b.imag if a.real == 0.0 else a.imag)
    if a.imag < b.imag:
        a, b = b, a
    gap = b.imag - a.imag
    return scaled(a.real + b.real * (math.pow(2.0, gap) if gap > -600.0 else 0.0), a.imag)


@helper
def wide_subtract(a: complex, b: complex) -> complex:
    return wide_add(a, wide_negate(b))


@helper
def wide_compare(a: complex, b: complex) -> float:
    """A float with the sign of a − b."""
    return wide_subtract(a, b).real


@helper
def wide_larger(a: complex, b: complex) -> complex:
    return a if wide_compare(a, b) > 0.0 or a.real != a.real else b


@helper
def wide_smaller(a: complex, b: complex) -> complex:
    return a if wide_compare(a, b) < 0.0 or a.real != a.real else b


@helper
def wide_exp(a: float) -> complex:
    if a == -INF:
        return 0j
    return complex(1.0, a / _LN2) if a < INF else complex(NAN, 0.0)


@helper
def from_log2(a: float) -> complex:
    return complex(1.0, a) if a > -INF else 0j


@helper
def wide_log(a: complex) -> float:
    return math.log(a.real) + a.imag * _LN2 if a.real > 0.0 else NAN


@helper
def wide_sqrt(a: complex) -> complex:
    return complex(math.sqrt(a.real), a.imag / 2.0) if a.real >= 0.0 else complex(NAN, 0.0)


@helper
def wide_power(a: complex, n: float) -> complex:
    m = a.real
    if n == 1.0:
        return a
    if n == 2.0:
        return scaled(m * m, 2.0 * a.imag)
    if m != m or n != n or (m == 0.0 and n < 0.0) or (m < 0.0 and n != floor(n)):
        return complex(NAN, 0.0)
    if m == 0.0:
        return complex(1.0 if n == 0.0 else 0.0, 0.0)
    bits = n * math.log2(abs(m))
    if abs(bits) < 64.0:  # small powers, such as 10 ** 3, come out exact
        return complex(math.pow(m, n), n * a.imag)
    return complex(-1.0 if m < 0.0 and n % 2.0 == 1.0 else 1.0, bits + n * a.imag)


@helper
def wide_repeat(a: complex, n: float) -> complex:
    return settled(wide_power(a, n))


@helper
def wide_floor(a: complex) -> complex:
    value = narrow(a)
    if abs(value) >= 2.0**52:
        return a
    return complex(-1.0 if value == 0.0 and a.real < 0.0 else floor(value), 0.0)


@helper
def wide_probability(a: complex) -> complex:
    value = probability(narrow(a))
    return a if value < 1.0 and a.real >= 0.0 else complex(value if value == 1.0 else NAN, 0.0)


@helper
def wide_any_of(a: complex, n: float) -> complex:
    value = narrow(a)
    return widen(any_of(value, n)) if value > 1e-100 else wide_multiply(a, widen(n))


def log2_of(weights: Array) -> Array:
    """log₂ of narrow or wide weights: −inf for 0, and NaN below it."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs: Array = np.log2(weights.real)
    return logs + weights.imag if weights.dtype.kind == "c" else logs
