"""Small systems that SciPy builds."""

import numpy as np
import scipy.sparse


def laplacian(side, convection=0.0):
    line = scipy.sparse.diags([-1 - convection, 2.0, -1 + convection], [-1, 0, 1], (side, side))
    return scipy.sparse.kronsum(line, line, format="csr")


def random(*shape, seed=1):
    return np.random.default_rng(seed).uniform(-1, 1, shape)


def residual(a, x, b):
    return np.linalg.norm(b - a @ x) / np.linalg.norm(b)
