import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import cdist, pdist, squareform

import mvpa_nest as mv
from mvpa_nest.numerics.correlation import average_ranks

MODEL = np.array([1.0, 3, 3, 2, 3, 0.5])
NAMES = ["bird", "cat", "chair", "desk"]
METRICS = ["correlation", "cosine", "euclidean", "sqeuclidean", "cityblock", "mahalanobis"]


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("metric", [*METRICS, lambda u, v: abs(u - v).max()])
def test_distances_are_scipys(study, metric, center):
    expected = pdist(study.samples - center * study.samples.mean(axis=0), metric)
    result = mv.PDist(metric, center)(study)
    assert_allclose(result.samples[:, 0], expected, rtol=1e-7)
    square = mv.PDist(metric, center, square=True)(study)
    assert_array_equal(square.samples[tuple(result.sa.pairs.T)], result.samples[:, 0])
    assert_allclose(square.samples, squareform(expected), rtol=1e-7)
    assert_array_equal(square.targets, study.targets)


def test_raw_integers_keep_their_ties_and_do_not_overflow():
    samples = (30000 + np.random.default_rng(0).integers(3, size=(9, 5))).astype(np.int16)
    assert_array_equal(mv.PDist("euclidean")(mv.Dataset(samples)).samples[:, 0], pdist(samples.astype(float)))


def test_constant_patterns_are_uncorrelated():
    flat = mv.Dataset(np.full((4, 7), 0.1) * [[1], [2], [3], [7]])
    assert_array_equal(mv.PDist()(flat).samples, 1)
    assert_array_equal(mv.PDistTargetSimilarity(MODEL)(flat).samples, [[0, 1]])


@pytest.mark.parametrize(("name", "oracle"), [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)])
def test_a_model_is_correlated_as_in_scipy(means, name, oracle):
    expected = oracle(pdist(means.samples, "correlation"), MODEL)
    for model in (MODEL, MODEL.tolist(), squareform(MODEL), MODEL[:, None], MODEL[None], mv.Dataset(MODEL)):
        result = mv.PDistTargetSimilarity(model, comparison_metric=name)(means)
        assert_allclose(result.samples[0], tuple(expected))
    assert result.fa.metrics.tolist() == ["rho", "p"]


def test_pairs_that_the_model_leaves_open_are_left_out(means):
    result = mv.PDistTargetSimilarity(squareform(np.r_[np.nan, MODEL[1:]], checks=False), "euclidean", "spearman")(
        means
    )
    assert_allclose(result.samples[0], tuple(stats.spearmanr(pdist(means.samples)[1:], MODEL[1:])))


@pytest.mark.parametrize("metric", ["correlation", mv.CrossNobis("diag")])
def test_named_conditions_may_come_in_any_order(study, means, metric):
    order = [2, 0, 3, 1]
    measure = mv.PDistTargetSimilarity(
        squareform(MODEL)[np.ix_(order, order)], metric, conditions=np.take(NAMES, order)
    )
    distances = pdist(means.samples, metric) if isinstance(metric, str) else metric(study).samples[:, 0]
    assert_allclose(measure(study).samples[0], tuple(stats.pearsonr(distances, MODEL)))


@pytest.mark.parametrize(
    ("measure", "message"),
    [
        (mv.PDistTargetSimilarity(MODEL[:5]), "has 5 distances"),
        (mv.PDistTargetSimilarity(MODEL[:3]), "3 patterns, but the dataset has 4"),
        (mv.PDistTargetSimilarity(np.ones(6)), "not all equal"),
        (mv.PDistTargetSimilarity(np.triu(squareform(MODEL))), "not symmetric"),
        (mv.PDistTargetSimilarity(np.c_[MODEL, MODEL]), "one model"),
        (mv.PDistTargetSimilarity("model.csv"), "array of numbers"),
        (mv.PDistTargetSimilarity(MODEL, comparison_metric="Spearman"), "one of"),
        (mv.PDistTargetSimilarity(MODEL, conditions=["Bird", *NAMES[1:]]), r"\['Bird', 'bird'\]"),
        (mv.PDistTargetSimilarity(MODEL, conditions=NAMES[:3]), "4 distinct targets"),
        (mv.PDistTargetSimilarity(MODEL, mv.CrossNobis()), "needs conditions"),
        (mv.PDistTargetSimilarity(MODEL, null_dist=mv.MCNullDist(mv.AttributePermutator("targets", 3))), "would be 1"),
        (mv.CDist(), "not trained"),
    ],
)
def test_mistakes_are_explained(means, measure, message):
    with pytest.raises(ValueError, match=message):
        measure(means)


def test_nan_samples_are_refused(means):
    means.samples[1, 2] = np.nan
    with pytest.raises(ValueError, match="sample 1, feature 2"):
        mv.PDist()(means)


@pytest.mark.parametrize(("metric", "options"), [("correlation", {}), ("euclidean", {}), ("minkowski", {"p": 3})])
def test_cdist_compares_the_condition_means_of_two_datasets(study, metric, options):
    train, test = study[study.chunks < 2], study[(study.chunks >= 2) & (study.targets != "cat")]
    measure, average = mv.CDist(metric, options), mv.mean_group_sample(["targets"])
    measure.train(train)
    result = measure(test)
    assert_allclose(
        result.samples[:, 0], cdist(average(train).samples, average(test).samples, metric, **options).ravel()
    )
    assert result.targets[:4].tolist() == [["bird", "bird"], ["bird", "chair"], ["bird", "desk"], ["cat", "bird"]]


def test_cdist_with_a_generator_is_the_mean_over_folds(study):
    study.sa["is_alive"] = np.isin(study.targets, ["bird", "cat"])
    attributes = ["targets", "is_alive"]
    folds = mv.CrossValidation(mv.CDist(sattr=attributes), mv.NFoldPartitioner(), errorfx=None)(study)
    result = mv.CDist(sattr=attributes, generator=mv.NFoldPartitioner())(study)
    assert_allclose(result.samples[:, 0], folds.samples.reshape(4, 16).mean(axis=0))
    assert result.targets[1].tolist() == ["chair", "desk"]
    with pytest.raises(mv.PartitionError, match="fold 0 lacks"):
        mv.CDist(generator=mv.NFoldPartitioner())(study[(study.chunks > 0) | (study.targets != "cat")])


def test_ranks_are_scipys_with_ties_and_nan():
    vectors = np.random.default_rng(0).integers(5, size=(200, 7)).astype(float)
    vectors[3, 2] = np.nan
    assert_array_equal(average_ranks(vectors), stats.rankdata(vectors, axis=1))


@pytest.mark.parametrize("metric", ["correlation", "cosine", "euclidean", "cityblock"])
@pytest.mark.parametrize("center_data", [False, True])
def test_raw_single_precision_gives_the_distances_of_double(metric, center_data):
    samples = (1000 + np.random.default_rng(0).normal(size=(6, 500))).astype(np.float32)
    measure = mv.PDist(metric, center_data)

    assert_allclose(measure(mv.Dataset(samples)).samples, measure(mv.Dataset(samples.astype(float))).samples, rtol=1e-7)
