import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import mvpa_nest as mv
from mvpa_nest.engine.encoding import Encoder
from mvpa_nest.engine.rows import Rows
from tests.benchmarks.table import hand_built
from tests.roster import for_every_learner
from tests.tables import people


def predictors(frame):
    return frame.drop(columns=["age", "site"])


def predictions(learner, ds, partitioner=None):
    return mv.CrossValidation(learner, partitioner, errorfx=None, n_jobs=1)(ds).samples[:, 0]


@pytest.mark.parametrize("learner", [mv.RidgeReg(2.0), Ridge(4)], ids=["ours", "scikit-learn's"])
def test_folds_are_encoded_as_a_pipeline_would(learner):
    frame = people().sort_values("site")
    frame["lone"] = np.where(frame.site == "Oslo", frame.volume, np.nan)
    expected = cross_val_predict(
        hand_built(Ridge(4)), predictors(frame), frame.age, groups=frame.site, cv=LeaveOneGroupOut()
    )
    assert_allclose(predictions(learner, mv.table_dataset(frame, "age", "site")), expected)


def test_leave_one_out_is_encoded_as_a_pipeline_would():
    frame = people(16)
    expected = cross_val_predict(hand_built(Ridge(1)), predictors(frame), frame.age, cv=LeaveOneOut())
    ds = mv.table_dataset(frame, "age", drop="site")
    assert_allclose(predictions(mv.RidgeReg(1.0), ds, mv.LeaveOneOutPartitioner()), expected)


@for_every_learner(but=["QDA()"])  # indicators that add up to 1 leave it no covariance of full rank
def test_a_held_out_row_cannot_influence_the_encoding(learner):
    frame = people()
    frame["age"] = frame.age if learner.is_regression else np.where(frame.age > frame.age.median(), "old", "young")
    poisoned = frame.copy()
    poisoned.loc[0, ["volume", "sex", "thickness", "scanner"]] = [10**9, "a new one", np.nan, "Allegra"]
    fold = mv.CustomPartitioner([(["Oslo", "Pune", "Zürich"], ["Lima"])])
    results = []
    for table in (frame, poisoned):
        clone, ds = learner.clone(), mv.table_dataset(table, "age", "site")
        results.append((predictions(clone, ds, fold)[1:], clone.predict(frame), clone.encoded(ds[1:]).samples))
    for clean, dirty in zip(*results, strict=True):
        assert_array_equal(clean, dirty)


def test_each_training_part_is_encoded_once_for_all_candidates(monkeypatch):
    sizes, learn = [], Encoder._learn
    monkeypatch.setattr(
        Encoder, "_learn", lambda samples, columns: sizes.append(len(samples)) or learn(samples, columns)
    )
    mv.nested_cv(mv.table_dataset(people(), "age", "site"), [mv.RidgeReg(1.0), mv.RidgeReg(2.0), Ridge()], n_jobs=1)
    assert sorted(sizes) == [30] * 6 + [45] * 4 + [60]


def test_new_rows_are_matched_by_name(tmp_path):
    frame, new = people(), people(8, seed=1)
    new.loc[0, "scanner"] = "Allegra"
    expected = hand_built(Ridge(1)).fit(predictors(frame), frame.age).predict(predictors(new))
    model = mv.nested_cv(mv.table_dataset(frame, "age", "site"), [mv.RidgeReg(1.0), mv.RidgeReg(99.0)]).final_model
    shuffled = predictors(new).iloc[:, ::-1].rename(columns=str.upper).replace("male", "Male").assign(remark="new")
    shuffled.to_csv(tmp_path / "new.csv", sep=";", decimal=",")
    mv.h5save(tmp_path / "model.h5", model)
    for learner in (model, model.best_, mv.h5load(tmp_path / "model.h5")):
        for rows in (new, shuffled, tmp_path / "new.csv", mv.table_dataset(new, "age", "site")):
            assert_allclose(learner.predict(rows), expected)
    assert_allclose(model.predict(new.iloc[[1]]), expected[[1]])
    with pytest.raises(ValueError, match="no column 'volume'"):
        model.predict(new.drop(columns="volume"))
    with pytest.raises(ValueError, match=r"'volume' holds numbers.*'large'"):
        model.predict(new.assign(volume="large"))


def test_a_declared_missing_value_holds_for_new_rows():
    frame, learner = people(), mv.RidgeReg()
    learner.train(mv.table_dataset(frame.fillna({"thickness": -999}), "age", "site", missing=-999))
    assert_array_equal(learner.predict(frame.fillna({"thickness": -999})), learner.predict(frame))


def test_weights_are_named_by_column_and_category():
    frame = people()
    ds = mv.table_dataset(frame, "age", "site")
    expected = hand_built(Ridge(1)).fit(predictors(frame), frame.age)[-1].coef_
    for learner in (mv.RidgeReg(1.0), mv.SelectBest([mv.RidgeReg(1.0)])):
        weights = learner.get_sensitivity_analyzer()(ds)
        assert_allclose(weights.samples[0], expected)
        assert weights.fa.column.tolist() == ["volume", "thickness", "sex", "sex", *["scanner"] * 5]
        assert weights.fa.category.tolist() == ["", "", "female", "male", "None", "Prisma", "Trio", "Vida", "(missing)"]


def test_a_pipeline_that_picks_columns_gets_the_frame():
    frame = people().sort_values("site")
    pipeline = make_pipeline(make_column_transformer((OneHotEncoder(), ["sex"]), ("passthrough", ["volume"])), Ridge())
    expected = cross_val_predict(pipeline, frame, frame.age, groups=frame.site, cv=LeaveOneGroupOut())
    assert_allclose(predictions(pipeline, mv.table_dataset(frame, "age", "site")), expected)


def test_category_codes_are_never_taken_for_numbers():
    ds = mv.table_dataset(people().dropna(), "age", "site")
    with pytest.raises(ValueError, match="picks by position"):
        mv.MappedClassifier(mv.RidgeReg(), mv.StaticFeatureSelection([1])).train(ds)
    with pytest.raises(ValueError, match="text or missing cells"):
        mv.OneWayAnova()(mv.table_dataset(people(), "sex"))
    with pytest.raises(ValueError, match="codes of this table"):
        mv.SVDMapper(auto_train=True)(ds)
    with pytest.raises(ValueError, match="'sex' holds categories"):
        mv.zscore(ds)
        mv.RidgeReg().train(ds)


def test_nan_outside_a_table_stays_refused():
    ds = mv.table_dataset(people(), "age", "site")
    with pytest.raises(ValueError, match="NaN"):
        mv.RidgeReg().train(mv.Dataset(ds.samples, ds.sa))


def test_a_constant_column_of_a_long_table_is_not_scaled_up():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"dose": 0.1, "x": rng.normal(size=200_000), "y": rng.integers(2, size=200_000)})
    frame.loc[0, "dose"] = 0.2  # in a test row
    rows = Rows.of(mv.table_dataset(frame, "y"))

    encoder = Encoder.of(rows.take(np.arange(1, 200_000)))

    assert encoder.scales[0] == 1
