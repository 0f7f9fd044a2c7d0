import numpy as np
import pytest
from numpy.testing import assert_allclose

import mvpa_nest as mv
from tests.roster import small

X = np.random.RandomState(6).standard_normal((12, 5))


@pytest.fixture
def ds():
    ds = small()
    ds.samples, ds.sa["half"] = X.copy(), ds.chunks // 2
    return ds


@pytest.mark.parametrize(
    ("mapper", "expected"),
    [
        (mv.mean_sample(), [X.mean(axis=0)]),
        (mv.sum_sample(), [X.sum(axis=0)]),
        (mv.mean_feature(), X.mean(axis=1, keepdims=True)),
        (mv.maxofabs_sample(), [abs(X).max(axis=0)]),
        (mv.sumofabs_sample(), [abs(X).sum(axis=0)]),
        (mv.absolute_features(), abs(X)),
        (mv.FxMapper("samples", np.median, uattrs=["chunks"]), np.median(X.reshape(4, 3, 5), axis=1)),
        (mv.FxMapper("samples", lambda x: x[0] - x[1], uattrs=["chunks"]), X[::3] - X[1::3]),
        (mv.FxMapper("features", np.percentile, fxargs=(25,)), np.percentile(X, 25, axis=1, keepdims=True)),
        (mv.FxMapper("features", mv.l2_normed), X / np.linalg.norm(X, axis=1, keepdims=True)),
        (mv.FxMapper("samples", mv.l1_normed, fxargs=(2,)), 2 * X / abs(X).sum(axis=0)),
        (mv.mean_group_feature(["roi"]), np.column_stack([X[:, [2, 4]].mean(axis=1), X[:, 3], X[:, :2].mean(axis=1)])),
    ],
)
def test_values(ds, mapper, expected):
    assert_allclose(mapper(ds).samples, expected)


@pytest.mark.parametrize(
    ("attrs", "targets", "chunks"),
    [
        (["targets"], "abc", ["0+1+2+3"] * 3),
        (["targets", "half"], "abcabc", ["0+1"] * 3 + ["2+3"] * 3),
        (["half", "targets"], "aabbcc", ["0+1", "2+3"] * 3),
    ],
)
def test_the_last_attribute_varies_slowest_and_others_are_joined(ds, attrs, targets, chunks):
    means = ds.get_mapped(mv.mean_group_sample(attrs))
    assert ("".join(means.targets), means.chunks.tolist()) == (targets, chunks)
    assert means.fa.roi.tolist() == ds.fa.roi.tolist()
    for mean, target, joined in zip(means.samples, targets, chunks, strict=True):
        assert_allclose(
            mean, X[(ds.targets == target) & np.isin(ds.chunks.astype(str), joined.split("+"))].mean(axis=0)
        )


def test_groups_can_come_as_they_occur(ds):
    assert "".join(mv.mean_group_sample(["targets"], order="occurrence")(ds).targets) == "bac"


def test_small_integers_do_not_overflow():
    ds = mv.Dataset(np.array([-32768, 30000], dtype=np.int16))
    assert mv.sumofabs_sample()(ds).samples.item() == 62768


def test_zeros_stay_zeros_when_normed():
    assert mv.l1_normed([0, 0]).tolist() == mv.l2_normed([0, 0]).tolist() == [0, 0]


def test_norming_takes_numbers_stored_as_objects():
    values = np.array([3, 4.0], dtype=object)
    assert_allclose(mv.l1_normed(values), [3 / 7, 4 / 7])
    assert_allclose(mv.l2_normed(values), [0.6, 0.8])
