"""The singular value decomposition of long or wide samples, by way of a small triangle."""

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from mvpa_nest.numerics.arrays import Array, strips

REFLECTORS_PER_BLOCK = 32


def right_singular(samples: Array, mean: Array) -> tuple[Array, Array]:
    """The orthonormal axes (feature, component) and singular values of `samples - mean`, strongest first."""
    axes, values = _of_long(samples, mean) if len(samples) > len(mean) else _of_wide(samples - mean)
    # LAPACK's signs are arbitrary; with the largest entry positive they are the same on every machine.
    axes *= np.sign([axis[np.abs(axis).argmax()] for axis in axes.T])
    return axes, values


def _of_long(samples: Array, mean: Array) -> tuple[Array, Array]:
    """The triangle of a QR decomposition has the same axes, and can be updated strip by strip."""
    triangle, block = np.zeros((len(mean),) * 2, order="F"), min(REFLECTORS_PER_BLOCK, len(mean))
    for strip in strips(len(samples), min(len(mean), 256)):
        part = np.subtract(samples[strip], mean, order="F")
        triangle = lapack.dtpqrt(0, block, triangle, part, overwrite_a=True, overwrite_b=True)[0]
    return linalg.svd(triangle.T, check_finite=False)[:2]


def _of_wide(centred: Array) -> tuple[Array, Array]:
    """The axes take the place of the samples, so that there is no second array of that size."""
    count = len(centred)
    # The transpose becomes Q R, where Q = I - reflectors @ mixing @ reflectors.T.
    reflectors, mixing, _ = lapack.dgeqrt(count, centred.T, overwrite_a=True)
    top = reflectors[:count]
    turn, values, _ = linalg.svd(np.triu(top), check_finite=False)
    top[...] = np.tril(top, -1) + np.eye(count)
    step = -np.triu(mixing) @ top.T @ turn
    for strip in strips(len(reflectors), min(count, 256)):
        reflectors[strip] = (step.T @ reflectors[strip].T).T
    top += turn
    return reflectors, values
