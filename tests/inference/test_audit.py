import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import mvpa_nest as mv
from mvpa_nest.inference.auditing import RANK_OF_A_USUAL_NEIGHBOUR, _nearest_in_other_units
from tests.benchmarks import audits, studies


def test_sound_studies_seldom_get_a_finding():
    assert np.mean([audits.false_alarms(title, 6) for title in audits.SOUND]) <= 0.1


@pytest.mark.parametrize(("make", "check"), audits.UNSOUND.items(), ids=lambda one: getattr(one, "__name__", one))
def test_the_planted_cause_is_named(make, check):
    assert audits.hits(make, check, 20) >= 0.8


def test_a_tables_predictor_can_be_named_as_a_suspect():
    rng = np.random.default_rng(0)
    age = rng.normal(size=80)
    ds = mv.table_dataset(pd.DataFrame({"x": rng.normal(size=80), "age": age, "dx": age > 0}), "dx")

    assert mv.audit(ds).findings == []
    assert "'age' predicts" in mv.audit(ds, confounds=["age"]).findings[0]
    with pytest.raises(ValueError, match="Did you mean 'age'"):
        mv.audit(ds, confounds="Age")


def test_a_confound_counts_as_removed_only_if_every_candidate_removes_it():
    ds = audits.patients_move_more(np.random.default_rng(0))
    adjusted = mv.MappedClassifier(mv.LDA(), mv.ConfoundMapper(["motion"]))

    assert "Each fold removes it" in mv.audit(ds, [adjusted]).findings[0]
    assert "Declare it" in mv.audit(ds, [adjusted, mv.GNB()]).findings[0]


def test_the_wanted_p_decides_how_many_units_are_enough():
    ds = studies.one_map_each(np.random.default_rng(0), 0).ds[5:15]

    assert mv.audit(ds).checks == []
    assert mv.audit(ds, alpha=0.001).checks == ["units"]


def test_the_report_shows_the_findings(tmp_path):
    result = mv.nested_cv(audits.patients_move_more(np.random.default_rng(0)), [mv.GNB()])

    page = result.report(tmp_path / "page.html").read_text()

    assert "The audit has 1 finding" in page and "&#39;motion&#39; predicts" in page


@pytest.mark.parametrize("n_units", [3, 700])
def test_neighbours_in_other_units_are_those_of_all_distances(n_units):
    rng = np.random.default_rng(0)
    units = rng.permutation(700) % n_units
    points = rng.normal(size=(700, 4)) + 3 * rng.normal(size=(n_units, 4))[units]
    rows = np.arange(0, 700, 3)
    distances = np.where(units[rows, np.newaxis] == units, np.inf, cdist(points[rows], points))

    nearest, closeness = _nearest_in_other_units(points, rows, units)

    ascending = np.sort(distances)
    assert nearest.tolist() == distances.argmin(axis=1).tolist()
    assert closeness == pytest.approx(ascending[:, 0] / ascending[:, RANK_OF_A_USUAL_NEIGHBOUR - 1])
