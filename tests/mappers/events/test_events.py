import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mvpa_nest as mv
from tests.io.study import SHAPE, image, noise

TIMES = 2.0 * np.arange(10)


@pytest.fixture
def series():
    return mv.fmri_dataset(image(noise(12)), targets=list("aabbbaabbbaa"), chunks=np.arange(12) // 6)


def test_events_are_the_stretches_in_which_nothing_changes():
    assert mv.find_events(targets=["a", "a", "a", "b"], chunks=[0, 0, 1, 1]) == [
        {"onset": 0, "duration": 2, "targets": "a", "chunks": 0},
        {"onset": 2, "duration": 1, "targets": "a", "chunks": 1},
        {"onset": 3, "duration": 1, "targets": "b", "chunks": 1},
    ]
    with pytest.raises(ValueError, match="one length"):
        mv.find_events(targets=[1, 2], chunks=[1])


@pytest.mark.parametrize(
    ("onset", "duration", "expected"),
    [
        (1, 4, "aaa......."),
        (2, 4, ".aa......."),
        (3, 0.5, ".a........"),
        (2, 0, ".a........"),
        (2, np.nan, ".a........"),
        (-3, 6, "aa........"),
        (16, 9, "........aa"),
    ],
)
def test_an_event_labels_the_samples_recorded_during_it(onset, duration, expected):
    events = [{"onset": onset - 1, "duration": duration, "trial_type": "a"}]
    assert "".join(mv.events2sample_attr(events, TIMES, ".", onset_shift=1)) == expected


def test_rounding_moves_no_label():
    times, events = 0.72 * np.arange(300), mv.find_events(condition=np.arange(300) // 3)
    timed = [event | {"onset": round(0.72 * event["onset"], 2), "duration": 2.16} for event in events]
    assert_array_equal(mv.events2sample_attr(timed, times), np.arange(300) // 3)


def test_no_event_vanishes_in_silence():
    for onset in (np.nan, -9):
        with pytest.warns(UserWarning, match=r"events \[0\]"):
            assert mv.events2sample_attr([{"onset": onset, "duration": 1, "condition": "a"}], TIMES) == [None] * 10
    for onset, duration in ((20, 1), (2, -1)):
        with pytest.raises(ValueError, match="Event 0 has the onset"):
            mv.events2sample_attr([{"onset": onset, "duration": duration, "condition": "a"}], TIMES)
    with pytest.raises(ValueError, match="own clock"):
        mv.events2sample_attr([], [0, 2, 0, 2])


def test_boxcars_hold_their_windows_and_lead_back_to_volumes(series, tmp_path):
    events = [{"onset": 2, "duration": 3, "targets": "x"}, {"onset": 7, "duration": 2, "targets": "y"}]
    mv.h5save(tmp_path / "boxes.h5", mv.eventrelated_dataset(series, events))
    boxes = mv.h5load(tmp_path / "boxes.h5")
    assert_array_equal(boxes.samples, [series.samples[2:5].ravel(), series.samples[7:10].ravel()])
    assert (boxes.targets.tolist(), boxes.sa.event_targets[0].tolist()) == (["x", "y"], ["b", "b", "b"])
    assert_array_equal(boxes.fa.event_offsetidx, np.repeat([0, 1, 2], 24))
    assert_array_equal(boxes.fa.voxel_indices[24:48], series.fa.voxel_indices)
    assert_array_equal(mv.map2nifti(boxes, boxes.samples[1]).get_fdata(), noise(12)[..., 7:10])
    means = mv.eventrelated_dataset(series, events, event_mapper=mv.FxMapper("features", np.mean))
    assert_allclose(mv.map2nifti(means, means.samples[0]).get_fdata(), noise(12)[..., 2:5].mean(axis=-1))


@pytest.mark.parametrize(("match", "start", "length"), [("prev", 1, 3), ("next", 2, 2), ("closest", 2, 2)])
def test_onsets_in_seconds_are_matched_to_samples(series, match, start, length):
    boxes = mv.extract_boxcar_event_samples(series, [{"onset": 3.5, "duration": 4}], "time_coords", match)
    assert_array_equal(boxes.samples[0], series.samples[start : start + length].ravel())
    assert boxes.sa.orig_offset[0] == 3.5 - 2 * start


def test_windows_outside_the_series_or_shared_between_chunks_are_refused(series):
    for onset in (-1, 10):
        with pytest.raises(ValueError, match="only 0 to 11"):
            mv.eventrelated_dataset(series, [{"onset": onset, "duration": 3}])
    with pytest.raises(ValueError, match="only 0 to 11"):
        mv.eventrelated_dataset(series, [{"onset": -9, "duration": 3}], "time_coords", "next")
    with pytest.raises(ValueError, match="time_attr"):
        mv.eventrelated_dataset(series, [{"onset": 2.5, "duration": 3}])
    with pytest.raises(mv.LeakageError, match="another chunk"):
        mv.eventrelated_dataset(series, [{"onset": 4, "duration": 3}, {"onset": 6, "duration": 3}])


def test_features_chosen_by_label_stay_known_as_such():
    ds = mv.fmri_dataset(image(noise(80)), targets=np.arange(80) // 10 % 2, chunks=np.arange(80) // 20)
    chosen = ds[:, np.argsort(mv.OneWayAnova()(ds).samples[0])[-3:]]
    events = mv.find_events(targets=ds.targets, chunks=ds.chunks)
    timed = [event | {"onset": 2.0 * event["onset"]} for event in events]
    validate = mv.CrossValidation(mv.GNB(), mv.NFoldPartitioner())
    for model in ("boxcar", "hrf"):
        options = {"time_attr": "time_coords", "condition_attr": ("targets", "chunks"), "model": model}
        assert len(validate(mv.eventrelated_dataset(ds, timed, **options))) == 4
        with pytest.raises(mv.LeakageError, match="helped to choose"):
            validate(mv.eventrelated_dataset(chosen, timed, **options))


def test_a_response_of_known_size_is_recovered_for_each_delay():
    events = [{"onset": onset, "duration": 2, "targets": "a"} for onset in (10, 40, 76)]
    values = np.full((*SHAPE, 60), 100.0)
    values[..., [7, 22, 40]] += 5
    design = {"hrf_model": "fir", "fir_delays": [0, 1, 2, 3], "drift_model": "blank"}
    betas = mv.fit_event_hrf_model(mv.fmri_dataset(image(values)), events, "time_coords", design_kwargs=design)
    assert betas.sa.regressor_names.tolist() == [f"a_delay_{delay}" for delay in range(4)]
    assert_allclose(betas.samples[:, 0], [0, 0, 5, 0], atol=0.25)


def test_conditions_that_always_coincide_are_refused():
    events = [{"onset": 10, "duration": 2, "targets": label} for label in "ab"]
    with pytest.raises(ValueError, match="cannot be estimated"):
        mv.fit_event_hrf_model(mv.fmri_dataset(image(noise())), events, "time_coords")


def test_events_may_hold_numpy_scalars():
    event = {"onset": np.float64(2), "duration": np.float32(4), "condition": np.int64(7)}
    assert mv.events2sample_attr([event], TIMES)[:4] == [None, 7, 7, None]
