import re

import nibabel as nib
import numpy as np
import pytest

from mvpa_nest.suite import Dataset, normal_feature_dataset


def test_a_block_design_shows_its_counts_and_that_blocks_are_permuted(run, images):
    text = run(f"describe {images}").stdout
    assert re.search(r"Chunk +face +house +tool +All\n0 +12 +12 +12 +36", text)
    assert re.search(r"Permutations +whole blocks", text)


def test_constant_voxels_are_counted(run, images):
    bold = nib.load("bold.nii", mmap=False)
    bold.get_fdata()[0, 0, :2] = 7
    nib.Nifti1Image(bold.get_fdata(), bold.affine).to_filename("bold.nii")
    assert re.search(r"Constant features +2: voxel \(0, 0, 0\) and", run(f"describe {images}").stdout)


def test_imbalance_gaps_and_constant_columns_are_named(run, table):
    table = table.assign(scanner=3.0, group=np.tile(["patient", "control", "control", "control"], 12))
    table.loc[3, "age"] = np.nan
    table.to_csv("people.csv", index=False)
    text = run("describe people.csv --target group --chunks site").stdout
    assert "control has 3 times the samples of patient" in text
    assert re.search(r"constant: scanner.*With missing values +1: age", text, re.DOTALL)


def test_a_design_that_nested_selection_cannot_use_is_described_with_the_reason(run, table):
    table.assign(group=table.site).to_csv("people.csv", index=False)
    assert re.search(r"Cannot be decoded .*lacks", run("describe people.csv --target group --chunks site").stdout)


def test_every_subject_is_described(run, bids):
    assert re.findall(r"Subject (\d+): 16 samples", run(f"describe {bids(2)}").stdout) == ["01", "02"]


def test_a_saved_dataset_may_be_named_as_pymvpa_names_compressed_ones(run):
    normal_feature_dataset().save("data.hdf5.gz", compression=9)
    assert run("describe data.hdf5.gz").stdout.startswith("100 samples")


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ((301, 300), "slight: a has 301 samples, and b has 300"),
        ((100, 101), "b has 1.01 times the samples of a"),
        ((2400, 2), "a has 1,200 times the samples of b"),
    ],
)
def test_no_imbalance_is_rounded_away_or_given_an_exponent(run, counts, expected):
    targets = np.repeat(["a", "b"], counts)
    numbers = np.arange(len(targets))
    Dataset(np.sin(numbers), sa={"targets": targets, "chunks": numbers % 2}).save("data.h5")

    assert expected in run("describe data.h5").stdout
