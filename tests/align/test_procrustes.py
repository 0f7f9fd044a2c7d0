import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import orthogonal_procrustes
from scipy.spatial.transform import Rotation

import mvpa_nest as mv


def trained(source, target, **options):
    mapper = mv.ProcrusteanMapper(**options)
    mapper.train(mv.Dataset(source, sa={"targets": target}))
    return mapper


def pair(width=3, target_width=3, count=20):
    random = np.random.default_rng(0)
    return random.standard_normal((count, width)) + 5, random.standard_normal((count, target_width)) - 2


@pytest.mark.parametrize("widths", [(4, 4), (3, 5), (5, 3)])
def test_the_rotation_is_scipys(widths):
    source, target = pair(*widths)
    padded = [np.pad(part - part.mean(axis=0), [(0, 0), (0, max(widths) - part.shape[1])]) for part in (source, target)]
    rotation, matched = orthogonal_procrustes(*padded)
    rotation, scale = rotation[: widths[0], : widths[1]], matched / (padded[0] ** 2).sum()
    assert_allclose(trained(source, target, scaling=False).proj, rotation)
    expected = scale * (source - source.mean(axis=0)) @ rotation + target.mean(axis=0)
    assert_allclose(trained(source, target).forward(source), expected)


@pytest.mark.parametrize("sign", [1, -1])
def test_without_reflection_it_is_a_proper_rotation(sign):
    source, target = pair()
    expected = Rotation.align_vectors(sign * target, source)[0].as_matrix().T
    assert_allclose(trained(source, sign * target, scaling=False, reflection=False, demean=False).proj, expected)


def test_an_oblique_map_is_recovered():
    source, matrix = pair()[0], pair(count=3)[1]
    assert_allclose(trained(source, source @ matrix + 4, oblique=True).proj, matrix)


@pytest.mark.parametrize("options", [{}, {"oblique": True}, {"demean": False}])
def test_reverse_undoes_forward_and_weights_pull_back(options):
    source, target = pair(3, 5)
    mapper = trained(source, target, **options)
    assert_allclose(mapper.reverse(mapper.forward(source)), source)
    weights, biases = mapper.pull_back(target[:2])
    assert_allclose(source @ weights.T + biases, mapper.forward(source) @ target[:2].T)


def test_directions_that_few_samples_leave_open_stay_put():
    source, target = pair(12, 12, count=4)
    assert_allclose(trained(source, source).proj, np.eye(12), atol=1e-9)
    assert_allclose(trained(source, target).proj, trained(source[::-1], target[::-1]).proj, atol=1e-9)


def test_unsuitable_input_is_explained():
    source, target = pair(4, 3)
    with pytest.raises(ValueError, match="reduction=True"):
        trained(source, target, reduction=False)
    with pytest.raises(ValueError, match="matrix of finite numbers"):
        trained(source, ["face"] * 20)
    with pytest.raises(mv.DegenerateInputError, match="all the same"):
        trained(np.ones((20, 3)), target)
    with pytest.raises(ValueError, match="SearchlightHyperalignment"):
        trained(*pair(10_001, count=3))


@pytest.mark.parametrize("reflection", [True, False])
@pytest.mark.parametrize("widths", [(20, 20), (20, 14), (14, 20)])
def test_few_samples_give_the_same_rotation_when_repeated(widths, reflection):
    source, target = (np.random.default_rng(seed).standard_normal((5, width)) for seed, width in enumerate(widths))
    few = trained(source, target, reflection=reflection)
    many = trained(np.tile(source, (6, 1)), np.tile(target, (6, 1)), reflection=reflection)
    assert_allclose(few.proj, many.proj, atol=1e-9)
