"""Arithmetic on arrays of weights: float64, or complex128 standing for real × 2 ** imag."""

import decimal
import math

import numpy as np

from pra.compiler.bag import Array

RANKED_BITS = 36
_WIDE = decimal.Context(prec=17, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX, traps=[])


def split(weights: Array) -> tuple[Array, Array]:
    """Mantissas, of size in [0.5, 1) or 0, and exponents of 2, as floats."""
    fractions, whole = np.modf(weights.imag)
    reals, own = np.frexp(weights.real)  # first, so that the product below stays in range
    mantissas, carried = np.frexp(reals * np.exp2(fractions))
    return mantissas, np.where(mantissas == 0, 0.0, own + carried + whole)


def to_floats(weights: Array) -> Array:
    """The nearest float64s: 0 or infinity for what lies outside their range."""
    if weights.dtype.kind != "c":
        return weights
    powers = np.minimum(np.maximum(weights.imag, -1000.0), 1000.0)
    far = (powers != weights.imag).nonzero()[0]  # the power alone is out of range
    with np.errstate(over="ignore", under="ignore"):
        floats: Array = weights.real * np.exp2(powers, out=powers)
        if len(far):
            mantissas, exponents = split(weights[far])
            floats[far] = np.ldexp(mantissas, exponents.clip(-2000, 2000).astype(np.int32))
    return floats


def to_logs(weights: Array) -> Array:
    with np.errstate(divide="ignore"):
        logs: Array = np.log(weights.real)
    return logs + weights.imag * math.log(2) if weights.dtype.kind == "c" else logs


def beyond_floats(weights: Array) -> Array:
    """The positions of the weights that `to_floats` would spoil."""
    if weights.dtype.kind != "c":
        return np.empty(0, np.intp)
    exponents = split(weights)[1]
    return np.flatnonzero((exponents < -1021) | (exponents > 1024))


def ranking_keys(weights: Array) -> tuple[Array, ...]:
    """Keys, most significant first, that sort by falling weight, blind to rounding noise."""
    mantissas, exponents = split(weights)
    mantissas, carried = np.frexp(np.rint(mantissas * 2.0**RANKED_BITS) / 2.0**RANKED_BITS)
    signs = np.sign(mantissas)
    return -signs, -signs * (exponents + carried), -mantissas


def to_text(weight: complex, digits: int = 12) -> str:
    """A decimal such as `0.35` or `3.37e-2172`."""
    if not weight.imag:
        return f"{weight.real + 0.0:.{digits}g}"
    value = _WIDE.multiply(
        decimal.Decimal(weight.real), _WIDE.power(2, decimal.Decimal(weight.imag))
    )
    if not value.is_normal() and weight.real:
        return f"{weight.real:.{digits}g}*2**{weight.imag!r}"
    if abs(value.adjusted()) < 300 or not value:
        return to_text(float(value), digits)
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{float(mantissa):.{digits}g}e{exponent}"


def from_text(text: str) -> complex:
    """The weight that a decimal of any size stands for."""
    value = _WIDE.create_decimal(text)
    exponent = round(value.adjusted() * math.log2(10)) if value else 0
    return complex(float(_WIDE.divide(value, _WIDE.power(2, exponent))), exponent)
