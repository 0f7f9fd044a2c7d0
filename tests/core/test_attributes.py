import copy

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mvpa_nest as mv
from tests.roster import small


def test_an_attribute_stands_in_for_its_values():
    ds = small()
    chunks = ds.sa["chunks"]
    assert (len(chunks), chunks[3], np.max(chunks)) == (12, 1, 3)
    assert_array_equal(chunks == 2, ds.chunks == 2)
    assert_array_equal(chunks != 2, ds.chunks != 2)


def test_setting_an_attributes_value_reaches_its_own_dataset_only():
    ds = small()
    twin = copy.copy(ds)
    chunks = twin.sa["chunks"]
    chunks.value = 7
    assert chunks.value.tolist() == twin.chunks.tolist() == [7] * 12
    assert ds.uniquechunks.tolist() == [0, 1, 2, 3]


def test_numpy_scalars_among_objects_are_values_unless_they_are_nan():
    chunks = np.array([np.int64(0), np.int64(0), np.float64(1), np.float64(1)], dtype=object)
    ds = mv.Dataset(np.eye(4), sa={"chunks": chunks})
    assert len(list(mv.NFoldPartitioner().generate(ds))) == 2
    ds.chunks[3] = np.float32("nan")
    with pytest.raises(mv.PartitionError, match="missing"):
        list(mv.NFoldPartitioner().generate(ds))
