"""The 53 problems of Moré and Wild (SIAM J. Optim. 20, 2009), made from 22 vector functions.

Most of the functions and their data are due to Moré, Garbow and Hillstrom (ACM TOMS 7, 1981).
Every loss uses the same residuals: the paper's l1 form also clips six functions' variables at 0.
"""

from functools import partial

import numpy as np

from ..problem import Problem
from .residuals import fit


def _numbers(text: str) -> np.ndarray:
    return np.array(text.split(), dtype=float)


BARD = _numbers(".14 .18 .22 .25 .29 .32 .35 .39 .37 .58 .73 .96 1.34 2.10 4.39")
KOWALIK_RATES = _numbers(".1957 .1947 .1735 .16 .0844 .0627 .0456 .0342 .0323 .0235 .0246")
KOWALIK_DOSES = _numbers("4 2 1 .5 .25 .167 .125 .1 .0833 .0714 .0625")
MEYER = _numbers(
    "34780 28610 23650 19630 16370 13720 11540 9744 8261 7030 6005 5147 4427 3820 3307 2872"
)
OSBORNE_1 = 1e-3 * _numbers(
    "844 908 932 936 925 908 881 850 818 784 751 718 685 658 628 603 580 558 538 522 506 490 478 "
    "467 457 448 438 431 424 420 414 411 406"
)
OSBORNE_2 = 1e-3 * _numbers(
    "1366 1191 1112 1013 991 885 831 847 786 725 746 679 608 655 616 606 602 626 651 724 649 649 "
    "694 644 624 661 612 558 533 495 500 423 395 375 372 391 396 405 428 429 523 562 607 653 672 "
    "708 633 668 645 632 591 559 597 625 739 710 729 720 636 581 428 292 162 98 54"
)


def linear_full_rank(x, m):
    return np.append(x, np.zeros(m - x.size)) - 2 * x.sum() / m - 1


def linear_rank_one(x, m):
    return np.arange(1, m + 1) * (np.arange(1, x.size + 1) @ x) - 1


def linear_zero_rows(x, m):
    return np.append(np.arange(m - 1), 0) * (np.arange(2, x.size) @ x[1:-1]) - 1


def rosenbrock(x, m):
    return np.array([10 * (x[1] - x[0] ** 2), 1 - x[0]])


def helical_valley(x, m):
    turns = (np.arctan2(x[1], x[0]) / (2 * np.pi) + 0.25) % 1 - 0.25
    return np.array([10 * (x[2] - 10 * turns), 10 * (np.hypot(x[0], x[1]) - 1), x[2]])


def powell_singular(x, m):
    a, b, c, d = x
    return np.array([a + 10 * b, 5**0.5 * (c - d), (b - 2 * c) ** 2, 10**0.5 * (a - d) ** 2])


def freudenstein_roth(x, m):
    a, b = x
    return np.array([a - 13 + ((5 - b) * b - 2) * b, a - 29 + ((1 + b) * b - 14) * b])


def bard(x, m):
    up = np.arange(1, 16)
    return BARD - x[0] - up / (x[1] * up[::-1] + x[2] * np.minimum(up, up[::-1]))


def kowalik_osborne(x, m):
    u = KOWALIK_DOSES
    return KOWALIK_RATES - x[0] * u * (u + x[1]) / (u * (u + x[2]) + x[3])


def meyer(x, m):
    return x[0] * np.exp(x[1] / (np.arange(50, 130, 5) + x[2])) - MEYER


def watson(x, m):
    powers = np.vander(np.arange(1, 30) / 29, x.size, increasing=True)
    slope = powers[:, :-1] @ (np.arange(1, x.size) * x[1:])
    return np.append(slope - (powers @ x) ** 2 - 1, [x[0], x[1] - x[0] ** 2 - 1])


def box_three(x, m):
    t = np.arange(1, m + 1) / 10
    return np.exp(-t * x[0]) - np.exp(-t * x[1]) - x[2] * (np.exp(-t) - np.exp(-10 * t))


def jennrich_sampson(x, m):
    i = np.arange(1, m + 1)
    return 2 + 2 * i - np.exp(i * x[0]) - np.exp(i * x[1])


def brown_dennis(x, m):
    t = np.arange(1, m + 1) / 5
    return (x[0] + t * x[1] - np.exp(t)) ** 2 + (x[2] + x[3] * np.sin(t) - np.cos(t)) ** 2


def chebyquad(x, m):
    means = np.polynomial.chebyshev.chebvander(2 * x - 1, m).mean(axis=0)
    means[2::2] += 1 / (np.arange(2, m + 1, 2) ** 2 - 1)
    return means[1:]


def brown_almost_linear(x, m):
    return np.append(x[:-1] + x.sum() - x.size - 1, x.prod() - 1)


def osborne_1(x, m):
    t = 10 * np.arange(33)
    return OSBORNE_1 - x[0] - x[1] * np.exp(-t * x[3]) - x[2] * np.exp(-t * x[4])


def osborne_2(x, m):
    t = np.arange(65) / 10
    peaks = np.exp(-x[5:8] * (t[:, None] - x[8:]) ** 2)
    return OSBORNE_2 - x[0] * np.exp(-t * x[4]) - peaks @ x[1:4]


def bdqrtic(x, m):
    bands = np.correlate(x[:-1] ** 2, [1, 2, 3, 4])
    return np.append(3 - 4 * x[:-4], bands + 5 * x[-1] ** 2)


def cube(x, m):
    return np.append(x[0] - 1, 10 * (x[1:] - x[:-1] ** 3))


def mancino(x, m):
    i = np.arange(1, x.size + 1)
    roots = np.sqrt(x[:, None] ** 2 + i[:, None] / i)
    waves = np.sin(np.log(roots)) ** 5 + np.cos(np.log(roots)) ** 5
    return 1400 * x + (i - 50) ** 3 + (roots * waves).sum(axis=1)


def heart(x, m):
    """Match four complex moments of two dipoles."""
    strengths, places = x[:2] + 1j * x[2:4], x[4:6] + 1j * x[6:]
    moments = strengths @ np.vander(places, 4, increasing=True)
    return (moments - [-0.69 - 0.044j, -1.57 - 1.31j, -2.65 + 2j, -12.6 + 9.48j]).view(float)


def _mancino_start(n: int) -> np.ndarray:
    return -8.710996e-4 * mancino(np.zeros(n), n)


# Each function with its cases: the standard start, the number of residuals, and whether the
# problem is also posed from ten times that start.
CASES = {
    linear_full_rank: [(np.ones(9), 45, True)],
    linear_rank_one: [(np.ones(7), 35, True)],
    linear_zero_rows: [(np.ones(7), 35, True)],
    rosenbrock: [([-1.2, 1], 2, True)],
    helical_valley: [([-1, 0, 0], 3, True)],
    powell_singular: [([3, -1, 0, 1], 4, True)],
    freudenstein_roth: [([0.5, -2], 2, True)],
    bard: [(np.ones(3), 15, True)],
    kowalik_osborne: [([0.25, 0.39, 0.415, 0.39], 11, False)],
    meyer: [([0.02, 4000, 250], 16, False)],
    watson: [(np.full(n, 0.5), 31, True) for n in (6, 9, 12)],
    box_three: [([0, 10, 20], 10, False)],
    jennrich_sampson: [([0.3, 0.4], 10, False)],
    brown_dennis: [([25, 5, -5, -1], 20, True)],
    chebyquad: [(np.arange(1, n + 1) / (n + 1), n, False) for n in range(6, 12)],
    brown_almost_linear: [(np.full(10, 0.5), 10, False)],
    osborne_1: [([0.5, 1.5, 1, 0.01, 0.02], 33, False)],
    osborne_2: [([1.3, 0.65, 0.65, 0.7, 0.6, 3, 5, 7, 2, 4.5, 5.5], 65, True)],
    bdqrtic: [(np.ones(n), 2 * (n - 4), False) for n in (8, 10, 11, 12)],
    cube: [(np.full(n, 0.5), n, False) for n in (5, 6, 8)],
    mancino: [(_mancino_start(n), n, n in (5, 12)) for n in (5, 8, 10, 12)],
    heart: [([-0.3, -0.39, 0.3, -0.344, -1.2, 2.69, 1.59, -1.5], 8, True)],
}


def problems(held_out: bool, loss: str = "squares") -> list[Problem]:
    """Hold out every third function. The seed is the power of ten that multiplies the start."""
    return [
        fit(function.__name__, power, partial(function, m=m), 10.0**power * np.array(start), loss)
        for place, (function, cases) in enumerate(CASES.items())
        if (place % 3 == 2) == held_out
        for start, m, also_far in cases
        for power in range(1 + also_far)
    ]
