"""Counting and drawing the labelings of a scheme."""

from math import comb

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mvpa_nest.design.exchange import MOST_LABELINGS, Exchange, Rotation
from mvpa_nest.engine.labels import Labels
from mvpa_nest.inference.relabellings import Relabellings


def of_samples(codes, strata=0, kind=Exchange):
    codes = np.asarray(codes)
    return kind("", codes, np.arange(len(codes)), np.broadcast_to(strata, codes.shape))


@pytest.mark.parametrize(
    ("codes", "strata", "n_renamings"),
    [
        ([0, 0, 1, 1, 2, 2], 0, 6),
        ([0, 0, 0, 1, 1, 2, 2], 0, 2),
        ([0, 1, 1, 0, 1, 0, 1], [0, 0, 0, 1, 1, 2, 2], 1),
        ([0, 1, 0, 1, 2, 2], [0, 0, 1, 1, 2, 2], 2),
    ],
)
def test_the_count_is_that_of_the_listed_labelings(codes, strata, n_renamings):
    exchange = of_samples(codes, strata)

    n_listed = 1 + len(list(exchange.all_others()))

    assert exchange.count == n_listed
    assert exchange.n_partitions * n_renamings == n_listed


def test_a_long_table_is_counted_exactly_up_to_a_bound():
    rows = np.arange(200_000)

    assert of_samples(np.minimum(rows // 3, 1)).count == comb(200_000, 3)
    assert of_samples(rows % 2).count == MOST_LABELINGS


def test_renamings_are_told_apart_beyond_the_bound():
    singles, pairs = of_samples(np.arange(400)), of_samples(np.arange(800) // 2)

    assert singles.count == pairs.count == MOST_LABELINGS
    assert singles.n_partitions == 1
    assert pairs.n_partitions == MOST_LABELINGS


@pytest.mark.parametrize("kind", [Exchange, Rotation])
def test_a_labeling_does_not_depend_on_its_block(kind):
    codes = np.arange(40) % 5
    exchange = of_samples(codes, np.arange(40) // 20, kind)
    relabellings = Relabellings(exchange, Labels(codes[np.newaxis], np.arange(5)), wanted=50, seed=0)

    in_blocks = [relabellings.labels(block).values for block in relabellings.blocks(7)]

    assert_array_equal(np.concatenate(in_blocks), relabellings.labels(range(50)).values)
