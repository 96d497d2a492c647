import mpmath
import numpy as np
import pytest

from statpredict.bayes.chi_square import ChiSquare


def positive_chance(square, slope, constant):
    """P(square·z² + slope·z + constant > 0), from the roots."""
    if square < 0:
        return 1 - positive_chance(-square, -slope, -constant)
    discriminant = mpmath.mpf(slope) ** 2 - 4 * mpmath.mpf(square) * constant
    if discriminant <= 0:
        return mpmath.mpf(1)
    low, high = ((-slope + sign * mpmath.sqrt(discriminant)) / (2 * square) for sign in (-1, 1))
    return mpmath.ncdf(low) + mpmath.ncdf(-high)


@pytest.mark.parametrize("square", [0.7, -0.7, 0.1, -1e-3, 1e-9, -1e-14])
@pytest.mark.parametrize("constant", [-30, -3, -0.1, 0, 0.2, 5])
def test_one_variable_matches_the_roots(square, constant):
    slope = np.sqrt(1 - 2 * square**2)
    chances, error = ChiSquare(np.array([square]), np.array([slope]), constant).signs(1e-15)
    with mpmath.workdps(340):
        positive = positive_chance(square, slope, constant)
        truths = [float(1 - positive), float(positive)]
    tail = int(np.argmin(truths))
    assert abs(chances[tail] - truths[tail]) <= error + 1e-16 * chances[tail]
    assert error <= 1e-10 * truths[tail]


@pytest.mark.parametrize("size", [2, 3, 20, 500])
@pytest.mark.parametrize("ratio", [0.05, 0.9, 1.5, 3])
def test_equal_squares_match_the_gamma_function(size, ratio):
    square = 1 / np.sqrt(2 * size)
    form = ChiSquare(np.full(size, square), np.zeros(size), -ratio * size * square)
    chances, error = form.signs(1e-15)
    limits = (0, ratio * size / 2) if ratio < 1 else (ratio * size / 2, mpmath.inf)
    truth = float(mpmath.gammainc(size / 2, *limits, regularized=True))
    assert abs(chances[int(ratio > 1)] - truth) <= error <= 1e-10 * truth


def test_a_saddle_through_the_origin_is_positive_half_the_time():
    chances, error = ChiSquare(np.array([0.5, -0.5]), np.zeros(2), 0.0).signs(1e-15)
    assert abs(chances[1] - 0.5) <= error <= 1e-12
