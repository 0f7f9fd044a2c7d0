"""How many workers there are, and which settings they see."""

import joblib
import numpy as np
import pytest
import sklearn
from joblib.parallel import get_active_backend
from numpy.testing import assert_array_equal
from sklearn.decomposition import PCA
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import mvpa_nest as mv
from mvpa_nest.parallel.jobs import run_jobs
from mvpa_nest.parallel.threads import ALLOCATIONS, count_workers


@pytest.fixture
def large_node(monkeypatch):
    monkeypatch.setattr(joblib.parallel.ThreadingBackend, "effective_n_jobs", lambda self, n: 64 if n < 0 else n)
    for name in ALLOCATIONS:
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("variables", "n_jobs", "expected"),
    [
        ({}, -1, 64),
        ({"SLURM_CPUS_PER_TASK": "4", "SLURM_CPUS_ON_NODE": "16"}, -1, 4),
        ({"SLURM_CPUS_ON_NODE": "16"}, -2, 15),
        ({"NSLOTS": "128"}, -1, 64),
        ({"SLURM_CPUS_PER_TASK": "", "NCPUS": "3"}, -1, 3),
        ({"SLURM_CPUS_PER_TASK": "4"}, 8, 8),
    ],
)
def test_all_cores_means_those_of_the_batch_job(large_node, monkeypatch, variables, n_jobs, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

    assert count_workers(n_jobs) == expected


def test_none_means_what_joblib_was_told():
    with joblib.parallel_config(n_jobs=3):
        assert count_workers(None) == 3
    assert count_workers(None) == 1


@pytest.mark.parametrize("place", ["threads", "processes"])
def test_workers_see_the_settings_of_scikit_learn(place):
    with sklearn.config_context(working_memory=7):
        seen = run_jobs(lambda job: sklearn.get_config()["working_memory"], range(4), 2, "", heavy=True, place=place)

    assert seen == [7] * 4


def test_threads_see_the_backend_of_joblib():
    with joblib.parallel_config(backend="threading"):
        seen = run_jobs(lambda job: type(get_active_backend()[0]).__name__, range(4), 2, "", heavy=True)

    assert seen == ["ThreadingBackend"] * 4


@pytest.mark.parametrize("place", ["threads", "processes", "this process"])
@pytest.mark.parametrize(
    "settings",
    [
        {"prefer": "processes"},
        {"prefer": "threads"},
        {"require": "sharedmem"},
        {"backend": "multiprocessing"},
        {"backend": "sequential"},
        {"backend": "loky", "n_jobs": 2},
    ],
    ids=str,
)
def test_jobs_run_under_any_settings_of_joblib(settings, place):
    with joblib.parallel_config(**settings):
        assert run_jobs(lambda job: job**2, range(4), 2, "", heavy=True, place=place) == [0, 1, 4, 9]


@pytest.mark.parametrize("settings", [{"transform_output": "pandas"}, {"enable_metadata_routing": True}], ids=str)
def test_the_settings_of_scikit_learn_change_no_result(settings):
    ds = mv.normal_feature_dataset(perlabel=12, nchunks=3, nfeatures=6, nonbogus_features=[0, 1])
    candidates = [make_pipeline(PCA(3), GaussianNB()), mv.MappedClassifier(mv.GNB(), mv.SKLTransformer(PCA(2)))]
    expected = mv.nested_cv(ds, candidates, n_jobs=1)

    with sklearn.config_context(**settings):
        result = mv.nested_cv(ds, candidates, n_jobs=2)

    assert np.isfinite(expected.inner_errors).all()
    assert_array_equal(result.inner_errors, expected.inner_errors)
