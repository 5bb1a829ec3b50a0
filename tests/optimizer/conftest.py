import numpy as np
import pytest


class Recorded:
    """An objective that keeps its calls."""

    def __init__(self, fun):
        self.fun, self.points, self.values = fun, [], []

    def __call__(self, x):
        self.points.append(x.copy())
        self.values.append(self.fun(x))
        return self.values[-1]

    @property
    def calls(self):
        return np.array(self.points)


@pytest.fixture(scope="session")
def recorded():
    return Recorded


@pytest.fixture(params=["model", "adaptive", "gps", "mads"])
def method(request):
    return request.param
