"""Simulated datasets. They draw from NumPy's global random state, as PyMVPA's do, so `seed` makes them repeatable."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage

from mvpa_nest.core.dataset import Dataset
from mvpa_nest.numerics.arrays import Array
from mvpa_nest.utils.values import object_vector

__all__ = ["normal_feature_dataset", "pure_multivariate_signal", "sin_modulated"]


def normal_feature_dataset(
    perlabel: int = 50,
    nlabels: int = 2,
    nfeatures: int = 4,
    nchunks: int = 5,
    means: Any = None,
    nonbogus_features: Sequence[int] | None = None,
    snr: float = 3.0,
    normalize: bool = True,
) -> Dataset:
    """Simulate Gaussian noise around a mean for each of the classes "L0", "L1", ...

    Without `means` or `nonbogus_features` there is no signal, and a sound analysis scores at chance.

    Parameters
    ----------
    perlabel : int, default=50
        Samples per class; a multiple of `nchunks`.
    nlabels, nfeatures, nchunks : int, default=2, 4, 5
        The numbers of classes, features and chunks. Every chunk has every class equally often.
    means : array of shape (nlabels, nfeatures), optional
        Each class's pattern.
    nonbogus_features : list of int, optional
        In place of `means`: for each class, the feature that is raised by 1.
    snr : float, default=3.0
        The noise has the variance `1 / snr`. 0 means unit noise and no signal.
    normalize : bool, default=True
        Divide everything by the largest magnitude.

    Returns
    -------
    ds : Dataset of shape (nlabels * perlabel, nfeatures)
        Sorted by class, with `sa.targets` and `sa.chunks`. With `nonbogus_features`, `fa.nonbogus_targets` names the
        class that each feature marks, and `a.bogus_features` lists those that mark none.

    Examples
    --------
    >>> ds = normal_feature_dataset(perlabel=20, nfeatures=5, nchunks=4, nonbogus_features=[0, 3])
    >>> print(ds.shape, ds.UT, ds.UC)
    (40, 5) ['L0' 'L1'] [0 1 2 3]
    >>> ds.a.bogus_features
    [1, 2, 4]
    """
    if perlabel % nchunks:
        raise ValueError(f"perlabel must be a multiple of nchunks, but they are {perlabel} and {nchunks}.")
    if snr < 0:
        raise ValueError(f"snr must be 0 or more, but got {snr}.")
    if nonbogus_features is not None and len(nonbogus_features) != nlabels:
        raise ValueError(f"nonbogus_features needs a feature for each of {nlabels} classes: {nonbogus_features}.")

    if means is None:
        means = np.zeros((nlabels, nfeatures))
        if nonbogus_features is not None:
            means[np.arange(nlabels), list(nonbogus_features)] = 1.0
    if len(means) != nlabels:
        raise ValueError(f"means needs a row for each of {nlabels} classes, but has {len(means)}.")

    codes = np.repeat(np.arange(nlabels), perlabel)
    samples = np.random.standard_normal((len(codes), nfeatures))
    if snr:
        samples = samples / np.sqrt(snr) + np.reshape(means, (nlabels, -1))[codes]
    if normalize:
        samples /= np.abs(samples).max()

    chunks = np.tile(np.repeat(np.arange(nchunks), perlabel // nchunks), nlabels)
    ds = Dataset(samples, sa={"targets": [f"L{code}" for code in codes], "chunks": chunks})
    if nonbogus_features is not None:
        class_of = {feature: f"L{code}" for code, feature in enumerate(nonbogus_features)}
        ds.a["nonbogus_features"] = nonbogus_features
        ds.a["bogus_features"] = [feature for feature in range(nfeatures) if feature not in class_of]
        ds.fa["nonbogus_targets"] = object_vector([class_of.get(feature) for feature in range(nfeatures)])
    return ds


def pure_multivariate_signal(patterns: int, signal2noise: float = 1.5, chunks: Any = None) -> Dataset:
    """Simulate two features that tell the classes 0 and 1 apart only together (exclusive or).

    The samples lie around the corners of a square, and opposite corners share a class, so no line separates them.

    Parameters
    ----------
    patterns : int
        Samples per corner.
    signal2noise : float, default=1.5
        The corners' distance from each axis, in standard deviations of the noise.
    chunks : array of shape (4 * patterns,), optional
        By default, each sample is a chunk.

    Returns
    -------
    ds : Dataset of shape (4 * patterns, 2)

    Examples
    --------
    >>> ds = pure_multivariate_signal(2, signal2noise=10)
    >>> ds.targets
    array([0, 0, 1, 1, 1, 1, 0, 0])
    >>> np.sign(ds.samples).prod(axis=1)
    array([-1., -1.,  1.,  1.,  1.,  1., -1., -1.])
    """
    corners = np.repeat([[-1, 1], [1, 1], [-1, -1], [1, -1]], patterns, axis=0)
    samples = signal2noise * corners + np.random.standard_normal(corners.shape)
    targets = (corners.prod(axis=1) > 0).astype(int)
    if chunks is None:
        chunks = np.arange(len(samples))
    return Dataset(samples, sa={"targets": targets, "chunks": chunks})


def sin_modulated(n_instances: int, n_features: int, flat: bool = False, noise: float = 0.4) -> Dataset:
    """Simulate a nonlinear regression: the target is `round(sin(sum(x ** 2)))` plus noise.

    Parameters
    ----------
    n_instances, n_features : int
        The shape. The features are uniform on [0, pi).
    flat : bool, default=False
        Space the samples evenly instead, alike in every feature.
    noise : float, default=0.4
        The noise is uniform from 0 to this.

    Returns
    -------
    ds : Dataset of shape (n_instances, n_features)

    Examples
    --------
    >>> sin_modulated(4, 1, flat=True, noise=0).targets.tolist()
    [0.0, 1.0, 1.0, -1.0]
    """
    if flat:
        steps = np.linspace(0, np.pi, n_instances, endpoint=False)
        samples = np.repeat(steps[:, np.newaxis], n_features, axis=1)
    else:
        samples = np.pi * np.random.random((n_instances, n_features))

    targets = np.sin(np.sum(samples**2, axis=1)).round() + noise * np.random.random(n_instances)
    return Dataset(samples, sa={"targets": targets})


def block_design_study(
    conditions: Sequence[str] = ("face", "house"),
    nruns: int = 8,
    shape: tuple[int, int, int] = (14, 14, 10),
    effect: float = 0.2,
    blocks_per_run: int = 2,
    block_length: int = 6,
    random: np.random.Generator | None = None,
) -> tuple[Array, Array, Array]:
    """A raw fMRI study: drift, noise that is smooth in space and time, and a pattern per condition in one spot.

    Each condition has `blocks_per_run` blocks in a run, with rest between them. `effect` is the patterns' size
    beside the noise. Returns the volumes (x, y, z, time), their labels and their runs.
    """
    random = random or np.random.default_rng(np.random.randint(2**31))
    offsets = np.indices(shape) - np.reshape(shape, (3, 1, 1, 1)) // 3
    in_spot = (offsets**2).sum(axis=0) <= 9
    patterns = {name: effect * random.standard_normal(shape) * in_spot for name in conditions}

    runs = []
    labels = []
    for _ in range(nruns):
        run_labels = []
        for condition in random.permutation(np.repeat(conditions, blocks_per_run)).tolist():
            run_labels += ["rest"] * (block_length // 2) + [condition] * block_length

        white_noise = random.standard_normal((*shape, len(run_labels)))
        noise = ndimage.gaussian_filter(white_noise, (0.6, 0.6, 0.6, 0))
        for volume in range(1, len(run_labels)):  # autoregressive in time
            noise[..., volume] += 0.4 * noise[..., volume - 1]
        drift = random.standard_normal((*shape, 1)) * np.linspace(-1, 1, len(run_labels))
        responses = np.stack([patterns.get(label, np.zeros(shape)) for label in run_labels], axis=-1)

        runs.append(1000 + 10 * (noise / noise.std() + drift + responses))
        labels += run_labels

    chunks = np.repeat(np.arange(nruns), len(labels) // nruns)
    return np.concatenate(runs, axis=-1), np.array(labels), chunks
