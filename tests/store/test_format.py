"""What one release saves, every later one loads."""

import inspect
import json

import numpy as np
import pytest

import mvpa_nest as mv
from mvpa_nest import suite
from mvpa_nest.core.component import Component
from mvpa_nest.engine.model import Model
from mvpa_nest.io.saved import h5load
from mvpa_nest.mappers.transforms import Transform
from mvpa_nest.store import migrations, versions
from mvpa_nest.store.catalog import function_name, home_of, resolve, type_name
from mvpa_nest.store.decode import BUILDERS
from mvpa_nest.store.hdf5 import h5save
from mvpa_nest.store.names import FIELDS, FUNCTIONS, TYPES
from tests.store import sample, schema, specimens
from tests.store.sameness import assert_same

# Users derive from these, and never hold one.
BASES = {"Node", "Learner", "Classifier", "Regression", "Mapper", "Measure", "FeaturewiseMeasure", "Partitioner"}
# Models that exist only while solving: `detached` turns them into a LinearModel. The last holds a user's class.
TRANSIENT = {"_ByClass", "_TrialwiseModel", "SolvedModel", "RidgeModel", "_GradedModel", "OverridingCopy"}


@pytest.fixture(scope="module")
def current(objects):
    return schema.current_schema(objects)


def test_stored_fields_do_not_change_unnoticed(current):
    recorded = json.loads(schema.snapshot_path().read_text())
    assert current == recorded, "Run python -m tests.store.schema, which says if this needs a new format."


def test_no_private_name_is_stored(current):
    private = {(name, field) for name, fields in current.items() for field in fields.split() if field[0] == "_"}
    assert not private, "Give these a stored name under FIELDS in store/names.py, or make them cached properties."


def test_a_released_format_takes_new_types_but_no_other_change(tmp_path, monkeypatch):
    monkeypatch.setattr(versions, "LAST_RELEASED", versions.FORMAT)
    schema.record({"A": "x y"}, path := tmp_path / "schema.json")
    schema.record({"A": "x y", "B": "z"}, path)
    for changed in ({"A": "x", "B": "z"}, {"A": "w x y", "B": "z"}, {"A": "x y"}):
        with pytest.raises(SystemExit, match="add a migration"):
            schema.record(changed, path)


def test_the_tables_of_names_are_up_to_date():
    homes = [*TYPES.values(), *FUNCTIONS.values(), *FIELDS]
    assert [home_of(resolve(home)) for home in homes] == homes
    assert len(set(TYPES.values())) == len(TYPES) and not set(TYPES) & set(BUILDERS)


def test_every_public_learner_mapper_and_result_can_be_stored():
    public = {name: kind for name, kind in vars(suite).items() if inspect.isclass(kind) and name not in BASES}
    wanted = [name for name, kind in public.items() if issubclass(kind, Component) or name.endswith("Result")]
    assert len(wanted) > 70
    assert [name for name in wanted if not type_name(public[name])] == [], "Add a line to store/names.py."


def leaves(base):
    children = [kind for kind in base.__subclasses__() if kind.__module__.startswith("mvpa_nest.")]
    return [leaf for child in children for leaf in leaves(child)] or [base]


def test_every_model_that_a_learner_may_hold_can_be_stored():
    kinds = [kind for base in (Model, Transform) for kind in leaves(base) if kind.__name__ not in TRANSIENT]
    assert [home_of(kind) for kind in kinds if not type_name(kind)] == [], "Add a line to store/names.py."


def test_every_public_error_function_can_be_stored():
    functions = [value for value in vars(suite).values() if inspect.isfunction(value)]
    errors = [function for function in functions if function.__module__.endswith(".error_functions")]
    assert len(errors) > 10 and all(map(function_name, errors))


def test_an_older_file_passes_through_each_migration_in_turn(path, monkeypatch):
    def rename(name, fields):
        return ("RidgeClf", {"alpha": fields.pop("lm"), **fields}) if name == "RidgeReg" else (name, fields)

    def double(name, fields):
        return name, {**fields, "alpha": 2 * fields["alpha"]}

    h5save(path, [mv.RidgeReg(lm=3)])
    monkeypatch.setitem(migrations.MIGRATIONS, versions.FORMAT, rename)
    monkeypatch.setitem(migrations.MIGRATIONS, versions.FORMAT + 1, double)
    monkeypatch.setattr(versions, "FORMAT", versions.FORMAT + 2)
    (loaded,) = h5load(path)
    assert (type(loaded), loaded.alpha) == (mv.RidgeClf, 6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("version", range(1, versions.FORMAT + 1))
def test_the_sample_of_every_format_loads_and_behaves_as_it_did(tmp_path, version):
    loaded = h5load(sample.unpacked(f"format-{version}.h5", tmp_path))
    found = sample.behaviour(loaded)
    for name, expected in json.loads((schema.FILES / f"format-{version}.expected.json").read_text()).items():
        if np.asarray(expected).dtype.kind == "f":
            np.testing.assert_allclose(found[name], expected, rtol=1e-6, atol=1e-9, err_msg=name)
        else:
            assert found[name] == expected, name
    for kind in ("simple", "containers", "awkward keys", "times", "scalars", "types", "arrays", "sparse"):
        assert_same(loaded["plain"][kind], specimens.plain_values()[kind], kind)
    ds = loaded["results"]["nested"].dataset
    assert ds.targets.tolist() == ["face", "house"] * 12
    np.testing.assert_array_equal(mv.map2nifti(ds).affine, specimens.AFFINE)
    assert "Nested balanced error" in str(loaded["results"]["nested"])
