"""The language's functions on floats. Outside its domain each gives NaN, which the loop reports
only if no goal or condition removes the match."""

import math

from pra.kernels.jit import helper

NAN, INF = math.nan, math.inf


@helper
def divide(a: float, b: float) -> float:
    return a / b if b != 0.0 else NAN


@helper
def share(a: float, b: float) -> float:
    return a / b if b != 0.0 else 0.0 * a


@helper
def log(a: float) -> float:
    return math.log(a) if a > 0.0 else NAN


@helper
def sqrt(a: float) -> float:
    return math.sqrt(a) if a >= 0.0 else NAN


@helper
def floor(a: float) -> float:
    return float(math.floor(a)) if abs(a) < 2.0**52 else a


@helper
def lgamma(a: float) -> float:
    if a > 1e305:
        return INF
    return math.lgamma(a) if a > 0.0 or a != floor(a) else NAN


@helper
def larger(a: float, b: float) -> float:
    return a if a > b or a != a else b


@helper
def smaller(a: float, b: float) -> float:
    return a if a < b or a != a else b


@helper
def probability(w: float) -> float:
    if abs(w - 1.0) <= 1e-12:
        return 1.0
    return w if 0.0 <= w <= 1.0 else NAN


@helper
def any_of(w: float, n: float) -> float:
    return w if n == 1.0 or w == 1.0 else -math.expm1(n * math.log1p(-w))


@helper
def none_of(w: float, n: float) -> float:
    rest = 1.0 - probability(w)
    if rest != rest:
        return 2.0
    return rest if n == 1.0 else math.pow(rest, n)


@helper
def neither(a: float, b: float) -> float:
    return a * b if a <= 1.0 and b <= 1.0 else 2.0
