import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import mvpa_nest as mv
from mvpa_nest.metrics.error_functions import roc_areas
from tests.benchmarks.over_time import noise
from tests.benchmarks.time_error_rates import ROWS, Groups, share_found

FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


def study(n_trials=48, n_channels=5, n_times=4, n_classes=2, onset=2, effect=1.0, seed=0):
    """Half of the channels are in volts, and half in teslas."""
    random = np.random.default_rng(seed)
    targets = random.permutation(np.arange(n_trials) % n_classes)
    epochs = noise(random, n_trials, n_channels, n_times)
    epochs[..., onset:] += effect * random.normal(size=(n_classes, n_channels, 1))[targets]
    return epochs * np.resize([1e-5, 1e-13], (n_channels, 1)), targets


def by_mne(epochs, targets, estimator, scoring, generalize, folds=FOLDS):
    decoding = pytest.importorskip("mne.decoding")
    over_time = (decoding.GeneralizingEstimator if generalize else decoding.SlidingEstimator)(estimator, scoring)
    return decoding.cross_val_multiscore(over_time, epochs, targets, cv=folds, verbose="error")


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


@pytest.mark.parametrize("generalize", [False, True])
@pytest.mark.parametrize(
    ("learner", "estimator", "scoring", "shape"),
    [
        (mv.RidgeClf(), RidgeClassifier(), "roc_auc", {}),
        (mv.RidgeClf(), RidgeClassifier(), "accuracy", {"n_channels": 60, "n_classes": 3}),
        (mv.LDA(shrinkage=0.3), LinearDiscriminantAnalysis("lsqr", 0.3), "roc_auc_ovr", {"n_classes": 3}),
        (mv.LogisticClf(), LogisticRegression(), "roc_auc", {"n_trials": 47}),
        (mv.LogisticClf(), LogisticRegression(), "neg_log_loss", {}),
        (mv.LinearCSVMC(C=1), SVC(kernel="linear"), "accuracy", {}),
        (SVC(), SVC(), "roc_auc", {}),
        (GaussianNB(), GaussianNB(), "balanced_accuracy", {}),
    ],
)
def test_scores_equal_those_of_mne(learner, estimator, scoring, shape, generalize):
    epochs, targets = study(**shape)

    result = mv.decode_time(mv.epochs_dataset(epochs, targets), learner, FOLDS, None, scoring, generalize, n_jobs=1)

    expected = by_mne(epochs, targets, scaled(estimator), scoring, generalize)
    assert_allclose(result.fold_scores, expected, atol=1e-6)
    assert_allclose(result.scores, expected.mean(axis=0), atol=1e-6)


@pytest.mark.parametrize("generalize", [False, True])
def test_a_continuous_target_scores_as_in_mne(generalize):
    epochs, _ = study()
    targets = 1e5 * epochs[:, 0, 3] + np.random.default_rng(0).normal(size=48)

    result = mv.decode_time(mv.epochs_dataset(epochs, targets), mv.RidgeReg(2), KFold(3), generalize=generalize)

    assert_allclose(result.fold_scores, by_mne(epochs, targets, scaled(Ridge(4)), "r2", generalize, KFold(3)))


def test_nested_selection_equals_a_grid_search_at_each_time():
    epochs, targets = study(n_channels=20, n_times=3, effect=0.3)
    alphas = [0.1, 1000.0]
    ridges = [mv.RidgeClf(alpha) for alpha in alphas]

    result = mv.decode_time(mv.epochs_dataset(epochs, targets), ridges, FOLDS, KFold(2), "roc_auc", generalize=True)

    search = GridSearchCV(scaled(RidgeClassifier()), {"ridgeclassifier__alpha": alphas}, scoring="roc_auc", cv=KFold(2))
    assert_allclose(result.fold_scores, by_mne(epochs, targets, search, "roc_auc", True))


def test_a_window_is_the_cross_validation_of_its_time_points():
    epochs, targets = study(n_times=6)
    ds = mv.epochs_dataset(epochs, targets, times=np.arange(6) / 10)

    result = mv.decode_time(ds, mv.RidgeClf(), FOLDS, errorfx="roc_auc", window=3, step=2)

    windows = np.stack([epochs[..., :3].reshape(48, -1), epochs[..., 2:5].reshape(48, -1)], axis=-1)
    assert_allclose(result.times, [0.1, 0.3])
    assert_allclose(result.fold_scores, by_mne(windows, targets, scaled(RidgeClassifier()), "roc_auc", False))


@pytest.mark.parametrize(
    "options", [{"average": 2}, {"window": 2}, {"confounds": True}, {"errorfx": None, "clfs": mv.LinearCSVMC(C=1)}]
)
def test_the_diagonal_of_the_matrix_is_the_time_course(options):
    epochs, targets = study(n_trials=60, n_classes=3 if "clfs" in options else 2, effect=0.5)
    ds = mv.epochs_dataset(epochs, targets)
    options = {"errorfx": "roc_auc", **options}
    if options.pop("confounds", False):
        ds.sa["pupil"] = 1e5 * epochs[:, 0].mean(axis=1)
        ds = ds.declare(confounds=["pupil"])

    course = mv.decode_time(ds, **options)
    matrix = mv.decode_time(ds, generalize=True, **options)

    assert_allclose(np.diag(matrix.scores), course.scores)


@pytest.mark.parametrize("average", [1, 3])
def test_no_test_trial_shapes_a_model(average):
    epochs, targets = study(n_trials=90)
    split = [(np.arange(70), np.arange(70, 90))]
    seen = []

    class Spy(GaussianNB):
        def fit(self, X, y):
            seen.append(X.copy())
            return super().fit(X, y)

    changed = epochs.copy()
    changed[70:] *= 7
    for values in (epochs, changed):
        ds = mv.epochs_dataset(values[..., :1], targets).declare(time=None)
        mv.decode_time(ds, [Spy(), Spy(var_smoothing=1)], split, 2, average=average, n_jobs=1)

    before, after = seen[: len(seen) // 2], seen[len(seen) // 2 :]
    assert max(map(len, before)) == (np.bincount(targets[:70]) // average).sum()
    for first, second in zip(before, after, strict=True):
        assert_array_equal(first, second)


def test_pseudo_trials_raise_a_weak_score():
    ds = mv.epochs_dataset(*study(n_trials=400, effect=0.3))

    assert (mv.decode_time(ds, average=5).scores[2:] > mv.decode_time(ds).scores[2:] + 0.05).all()


@pytest.mark.parametrize("options", [{}, {"generalize": True}, {"average": 2, "n_permutations": 19}])
def test_a_planted_onset_is_found_at_its_time_and_nowhere_before(options):
    ds = mv.epochs_dataset(*study(n_trials=100, n_times=12, onset=5, effect=1.5))

    result = mv.decode_time(ds, errorfx="roc_auc", **{"n_permutations": 199, **options})

    is_after = np.arange(12) >= 5
    assert_array_equal(result.p_fwe <= 0.05, np.outer(is_after, is_after) if result.scores.ndim == 2 else is_after)
    assert result.stretches()[["start", "end"]].values.tolist() == [[5, 11]]


@pytest.mark.parametrize("learner", [mv.RidgeClf(), mv.LogisticClf(), mv.GNB()])
def test_p_values_are_those_of_decoding_each_other_labeling(learner):
    epochs = study(n_trials=8, n_channels=2, n_times=3, seed=3)[0]
    targets, chunks = np.array([0, 0, 1, 1] * 2), np.repeat([0, 1], 4)
    options = {"clfs": learner, "errorfx": "roc_auc", "generalize": True}

    result = mv.decode_time(mv.epochs_dataset(epochs, targets, chunks), n_permutations=100, **options)

    halves = [np.isin(range(4), [first, second]).astype(int) for first in range(4) for second in range(first)]
    labelings = [np.r_[first, second] for first in halves for second in halves]
    null = np.array([mv.decode_time(mv.epochs_dataset(epochs, one, chunks), **options).scores for one in labelings])
    for found, rivals in ((result.p_values, null), (result.p_fwe, null.max(axis=(1, 2), keepdims=True))):
        p = (rivals >= result.scores - 1e-9).mean(axis=0)
        assert_allclose(found, np.maximum(p, np.diag(p)[:, np.newaxis]))


def test_cores_and_checkpoints_change_nothing(tmp_path):
    ds = mv.epochs_dataset(*study(effect=0.4))
    options = {"clfs": [mv.RidgeClf(1), mv.RidgeClf(100)], "n_permutations": 30}

    plain = mv.decode_time(ds, n_jobs=1, **options)

    for _ in range(2):
        assert_array_equal(mv.decode_time(ds, n_jobs=2, checkpoint=tmp_path, **options).p_values, plain.p_values)
    assert list(tmp_path.rglob("*.npz"))


def test_a_code_that_flips_between_conditions_scores_below_chance():
    epochs, targets = study(n_trials=120, effect=2)
    ds = mv.epochs_dataset(epochs, targets)
    ds.sa["phase"] = ["see", "imagine"] * 60
    ds.targets = np.where(ds.sa.phase == "see", targets, 1 - targets)

    result = mv.decode_time(ds, outer=mv.CrossDecodingPartitioner("phase", "see", "imagine"), n_permutations=19)

    assert (result.scores[2:] < 0.1).all()
    assert (result.p_fwe[2:] == 1).all()


def test_a_flat_time_has_no_score_and_spares_the_others():
    epochs, targets = study()
    whole = mv.decode_time(mv.epochs_dataset(epochs, targets))
    epochs[..., 1] = 0

    with pytest.warns(UserWarning, match="no score at time point 1"):
        result = mv.decode_time(mv.epochs_dataset(epochs, targets), n_permutations=19)

    assert_allclose(result.scores, np.where(np.arange(4) == 1, np.nan, whole.scores))
    assert np.isnan(result.p_fwe).tolist() == [False, True, False, False]


def test_folds_that_lack_a_class_are_scored_together():
    ds = mv.epochs_dataset(*study(n_trials=20, effect=3))

    with pytest.warns(UserWarning, match="single class"):
        result = mv.decode_time(ds, mv.RidgeClf(), KFold(10), errorfx="roc_auc", generalize=True)

    assert np.isnan(result.fold_scores).any()
    assert result.scores[2:, 2:].min() > 0.9


@pytest.mark.parametrize("generalize", [False, True])
def test_a_group_finds_a_cluster_and_agrees_with_group_test(generalize):
    datasets = [mv.epochs_dataset(*study(n_times=8, onset=4, seed=seed), times=np.arange(8) / 10) for seed in range(9)]
    datasets[0] = datasets[0][:, datasets[0].fa.time > 0]
    results = {number: mv.decode_time(ds, generalize=generalize) for number, ds in enumerate(datasets)}

    group = mv.group_time(results, "cluster")

    is_after = group.times > 0.35
    assert len(group.times) == 7
    assert_array_equal(group.p_fwe <= 0.05, np.outer(is_after, is_after) if generalize else is_after)
    assert_allclose(group.scores, group.fold_scores.mean(axis=0))
    by_maps = mv.group_test(results, correction="cluster")
    assert_allclose(by_maps.fa.p_fwe, group.p_fwe.ravel())
    assert by_maps.clusters()["size"].tolist() == [16 if generalize else 4]


def test_noise_is_seldom_significant():
    assert share_found(ROWS["subject-matrix"], False, 30) <= 0.17
    assert share_found(Groups(n_pooled=60), False, 30) <= 0.17


def test_a_saved_result_opens_whole_and_reports(tmp_path):
    epochs, targets = study()
    ds = mv.epochs_dataset(epochs, np.array(["<b>", "b"])[targets])
    result = mv.decode_time(ds, generalize=True, n_permutations=19)

    result.save(tmp_path / "result.h5")
    loaded = mv.h5load(tmp_path / "result.h5")

    assert loaded.to_frame().equals(result.to_frame())
    assert_array_equal(loaded.patterns, result.patterns)
    assert repr(loaded) == repr(result)
    assert "&lt;b&gt; against b" in loaded.report(tmp_path / "report.html").read_text()


@pytest.mark.parametrize("n_samples", [2, 17, 61, 500])
def test_roc_areas_count_ties_as_scikit_learn_does(n_samples):
    random = np.random.default_rng(0)
    scores = random.normal(size=(3, n_samples)).round(1)
    marks = random.permuted(np.tile(np.arange(n_samples) % 3 == 0, (3, 1)), axis=1)

    assert_allclose(roc_areas(scores, marks), list(map(roc_auc_score, marks, scores)))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"window": 5}, "only 4"), ({"average": 9}, "Average fewer"), ({"step": 0}, "step")],
)
def test_impossible_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        mv.decode_time(mv.epochs_dataset(*study()), **options)


@pytest.mark.parametrize(
    ("learner", "estimator", "scoring"),
    [(mv.RidgeClf(), RidgeClassifier(), "roc_auc"), (mv.LinearCSVMC(C=1), SVC(kernel="linear", tol=1e-5), "accuracy")],
)
def test_a_model_takes_its_own_confound_slopes_to_other_times(learner, estimator, scoring):
    random = np.random.default_rng(0)
    targets = np.arange(60) % 2
    pupil = random.normal(size=(60, 1))
    epochs = random.normal(size=(60, 5, 3)) + pupil[..., np.newaxis] * random.normal(size=(5, 3))
    epochs[targets == 1, 0] += 1
    ds = mv.epochs_dataset(epochs, targets)
    ds.sa["pupil"] = pupil[:, 0]

    result = mv.decode_time(ds.declare(confounds=["pupil"]), learner, FOLDS, None, scoring, True, scale=False)

    expected = np.zeros((3, 3))
    for train, test in FOLDS.split(epochs, targets):
        for trained in range(3):
            fit = LinearRegression().fit(pupil[train], epochs[train, :, trained])
            residuals = epochs - fit.predict(pupil)[..., np.newaxis]
            estimator.fit(residuals[train, :, trained], targets[train])
            for tested in range(3):
                expected[trained, tested] += get_scorer(scoring)(estimator, residuals[test, :, tested], targets[test])
    assert_allclose(result.scores, expected / 3)
