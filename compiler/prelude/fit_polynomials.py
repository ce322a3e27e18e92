"""Fits the math functions' polynomials, and writes templates/polynomials.inc. Needs mpmath."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mpmath import mp, mpf

mp.dps = 120
Function = Callable[[mpf], mpf]
SIGNIFICAND_BITS = {"f32": 24, "f64": 53}
GRID_POINTS = 250


@dataclass(frozen=True)
class Fit:
    """A polynomial for `function`. `weight` turns its error into the relative error of the final result."""

    function: Function
    weight: Function
    start: float
    end: float
    degree: int
    fixed: tuple[float, ...] = ()  # the first coefficients, where they must be exact


def alternating_peaks(errors: list[mpf], count: int, least: mpf) -> list[int]:
    peaks: list[int] = []
    for index, error in enumerate(errors):
        if abs(error) < least:
            continue
        if not peaks or (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(index)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = index
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def weighted_errors(
    coefficients: list[mpf], points: list[mpf], values: list[mpf], weights: list[mpf]
) -> list[mpf]:
    return [
        (mp.polyval(coefficients[::-1], x) - y) * w for x, y, w in zip(points, values, weights, strict=True)
    ]


def remez(points: list[mpf], values: list[mpf], weights: list[mpf], count: int) -> list[mpf]:
    """The `count` coefficients with the least largest weighted error at the points."""
    # A symmetric start would stall on a symmetric problem.
    peaks = [(3 * step + 1) * len(points) // (3 * count + 3) for step in range(count + 1)]
    for _ in range(30):
        rows = [
            [points[peak] ** power for power in range(count)] + [(-1) ** row / weights[peak]]
            for row, peak in enumerate(peaks)
        ]
        *coefficients, level = mp.lu_solve(mp.matrix(rows), mp.matrix([values[peak] for peak in peaks]))
        errors = weighted_errors(coefficients, points, values, weights)
        peaks, previous = alternating_peaks(errors, count + 1, abs(level) * 0.999), peaks
        if peaks == previous:
            break
    return list(coefficients)


def solve(fit: Fit, precision: str) -> tuple[list[mpf], mpf]:
    """Rounds one coefficient at a time, and lets the later ones make up for it."""
    middle, radius = mpf(fit.start + fit.end) / 2, mpf(fit.end - fit.start) / 2
    points = [middle - radius * mp.cospi(mpf(2 * i + 1) / (2 * GRID_POINTS)) for i in range(GRID_POINTS)]
    values = [fit.function(x) for x in points]
    weights = [abs(fit.weight(x)) for x in points]
    coefficients: list[mpf] = []
    rest: list[mpf] = []
    for power in range(fit.degree + 1):
        if power < len(fit.fixed):
            exact = mpf(fit.fixed[power])
        else:
            # Once the weights are steep, the exchange may fail to better the fit that it made before.
            choices = [remez(points, values, weights, fit.degree + 1 - power)] + ([rest] if rest else [])
            exact, *rest = min(
                choices, key=lambda c: max(map(abs, weighted_errors(c, points, values, weights)))
            )
        with mp.workprec(SIGNIFICAND_BITS[precision]):
            coefficients.append(+exact)
        values = [(y - coefficients[-1]) / x for x, y in zip(points, values, strict=True)]
        weights = [w * abs(x) for x, w in zip(points, weights, strict=True)]
    return coefficients, max(abs(y * w) for y, w in zip(values, weights, strict=True))


def odd_series(function: Function, end: float, degree: int) -> Fit:
    """p in function(x) = x + x^3 p(x^2)."""
    return Fit(
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        0,
        end**2,
        degree,
    )


def erfc_excess(centre: float, end: float, slope: float, degree: int) -> Fit:
    """p in e^(-a^2) / erfc(a) = slope a + 1 + u p(u - centre), where u = a / (a + 3)."""

    def argument(u: mpf) -> mpf:
        return 3 * u / (1 - u)

    def scaled_erfc(u: mpf) -> mpf:
        return mp.erfc(argument(u)) * mp.exp(argument(u) ** 2)

    return Fit(
        lambda v: (1 / scaled_erfc(v + centre) - slope * argument(v + centre) - 1) / (v + centre),
        lambda v: scaled_erfc(v + centre) * (v + centre),
        -centre,
        end / (end + 3) - centre,
        degree,
    )


def fits(precision: str) -> dict[str, Fit]:
    def pick(single: float, double: float) -> float:
        return single if precision == "f32" else double

    def degree(single: int, double: int) -> int:
        return int(pick(single, double))

    half_ln2 = 0.3467
    lowering = pick(2**-32, 2**-64)
    padded_half_ln2 = 0.3476  # pow adds the low part of its exponent after reducing
    quarter_pi = pick(0.792, 0.7856)  # the quadrant of a large angle is found a little off
    return {
        "exp_series": Fit(mp.exp, lambda r: mp.exp(-r), -half_ln2, half_ln2, degree(5, 11), (1,)),
        "lowered_exp_series": Fit(
            lambda r: mp.exp(r) * lowering,
            lambda r: mp.exp(-r) / lowering,
            -half_ln2,
            half_ln2,
            degree(5, 11),
            (lowering,),
        ),
        "precise_exp_series": Fit(
            mp.exp, lambda r: mp.exp(-r), -padded_half_ln2, padded_half_ln2, degree(6, 11), (1, 1)
        ),
        "expm1_series": Fit(
            lambda r: (mp.expm1(r) - r) / r**2,
            lambda r: r**2 / mp.expm1(r),
            -half_ln2,
            half_ln2,
            degree(4, 9),
        ),
        "sinh_series": odd_series(mp.sinh, half_ln2, degree(1, 4)),
        "cosh_series": Fit(
            lambda z: (mp.cosh(mp.sqrt(z)) - 1) / z, lambda z: z, 0, half_ln2**2, degree(2, 4)
        ),
        "erf_exponent": Fit(
            lambda a: -mp.log(mp.erfc(a)) / a - 1,
            lambda a: a * mp.erfc(a) / mp.erf(a),
            0,
            pick(4, 6),
            degree(7, 22),
        ),
        "erfc_excess": erfc_excess(
            pick(0, 0.5), pick(10.25, 27.5), pick(1.7724539041519165, 1.772453850905516), degree(8, 24)
        ),
        "log1p_series": Fit(
            lambda f: (mp.log1p(f) - f) / f**2, lambda f: f**2 / mp.log1p(f), -0.25, 0.5, degree(7, 0)
        ),
        "atanh_series": Fit(
            lambda z: 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, lambda z: z / 2, 0, 0.04, degree(0, 6)
        ),
        "precise_log_series": Fit(
            lambda z: (2 * mp.atanh(mp.sqrt(z) / 2) / mp.sqrt(z) - 1 - z / 12) / z**2,
            lambda z: z**2,
            0,
            0.16,
            degree(2, 7),
        ),
        "sin_series": odd_series(mp.sin, quarter_pi, degree(2, 5)),
        "cos_series": Fit(
            lambda z: mp.cos(mp.sqrt(z)),
            lambda z: 1 / mp.cos(mp.sqrt(z)),
            0,
            quarter_pi**2,
            degree(3, 7),
            (1,),
        ),
        "tan_series": odd_series(mp.tan, quarter_pi, degree(5, 13)),
        "asin_series": odd_series(mp.asin, 0.5, degree(4, 11)),
        "atan_series": odd_series(mp.atan, 1, degree(7, 18)),
    }


def section(fit: Fit, precision: str) -> str:
    coefficients, error = solve(fit, precision)
    digits = ", ".join(f"{float(c):.9g}" if precision == "f32" else repr(float(c)) for c in coefficients)
    lines = textwrap.fill(digits, 110, initial_indent="  ", subsequent_indent="  ")
    return f"@if {precision}\n  // Relative error {float(error):.1e}\n{lines}\n@end\n"


def main() -> None:
    text = 'R"template(\n// Written by fit_polynomials.py. Coefficients rise from the constant term.\n'
    by_precision = {precision: fits(precision) for precision in SIGNIFICAND_BITS}
    for name in by_precision["f32"]:
        text += f"\n@polynomial {name}\n"
        # Degree 0 marks a precision that does not use the polynomial.
        text += "".join(
            section(table[name], key) for key, table in by_precision.items() if table[name].degree > 0
        )
    (Path(__file__).parent / "templates" / "polynomials.inc").write_text(text + ')template"\n')


if __name__ == "__main__":
    main()
