"""What tables, attributes files and events have in common: no traceback, and no silent misreading."""

import csv
import datetime
import io
import re
from contextlib import suppress

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import mvpa_nest as mv
from mvpa_nest.cli.main import main
from mvpa_nest.io.cells import read_cells
from mvpa_nest.io.numbers import as_numbers
from mvpa_nest.study import decode_files, load_study
from tests.io.study import noise
from tests.io.study import save as save_image

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "file.csv"

    def save(text):
        path.write_bytes(text.encode())
        return path

    return save


def scores(n_rows=40):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(100, 15, (n_rows, 3)).round(2), columns=["iq", "memory", "speed"])
    return frame.assign(dx=rng.choice(["patient", "control"], n_rows))


@seeded
@given(
    st.lists(
        st.sampled_from([*'\n\n\n,,;\t "#.-01a\0', "1,234", "NA", "1/2/2020", "Total", "run", "inf"]), max_size=30
    ),
    st.sampled_from(["", "onset,duration,run\n", "onset\tduration\n1\t2\n", "run label\n"]),
)
def test_any_text_is_read_or_refused_by_name(save, pieces, header):
    path = save(header + "".join(pieces))

    for read in (mv.SampleAttributes, mv.load_events, lambda path: mv.table_dataset(path, "onset")):
        try:
            read(path)
        except ValueError as error:
            assert path.name in str(error)


@seeded
@given(
    rows=st.lists(st.tuples(st.integers(-(10**8), 10**8), st.text('ab,;" \n', max_size=5)), min_size=2, max_size=8),
    separator=st.sampled_from(",;\t|"),
    style=st.sampled_from(["{:.2f}", "{:,.2f}", "{:.10e}", "{:,.0f}", "{:.3f}"]),
    is_european=st.booleans(),
    title=st.sampled_from(["", "Our study\n\n"]),
)
def test_a_saved_file_gives_its_values_or_is_refused(save, rows, separator, style, is_european, title):
    cells = [style.format(number / 100) for number, _ in rows]
    expected = [float(cell.replace(",", "")) for cell in cells]
    if is_european and separator == ";":
        cells = [cell.translate(str.maketrans(",.", ".,")) for cell in cells]
    labels = [f"x{text}x" for _, text in rows]
    content = io.StringIO()
    table = [("onset", "label", "duration"), *((cell, label, 1) for cell, label in zip(cells, labels, strict=True))]
    csv.writer(content, delimiter=separator).writerows(table)
    path = save(title + content.getvalue())

    try:
        events = mv.load_events(path)
        ds = mv.table_dataset(path, "label", categorical="label", keep="onset")
    except ValueError as error:
        assert "in doubt" in str(error) or len(set(expected)) == 1 or any("\n" in label for label in labels)
    else:
        assert [(event["onset"], event["label"]) for event in events] == list(zip(expected, labels, strict=True))
        assert ds.targets.tolist() == labels
        assert_allclose(ds.samples[:, 0], expected, rtol=1e-14)


@seeded
@given(st.lists(st.sampled_from(['"I', 'go"', "say", '"', '5"', '"No," he']), min_size=1, max_size=8), st.booleans())
def test_stray_quotation_marks_swallow_no_rows(save, words, is_last):
    layout = "{0}\t{1}\t{2}\n" if is_last else "{0}\t{2}\t{1}\n"
    text = layout.format("onset", "duration", "word") + "".join(
        layout.format(n, 1, word) for n, word in enumerate(words)
    )

    assert [event["word"] for event in mv.load_events(save(text))] == words


def test_a_cell_may_have_several_lines_unless_they_look_like_rows(save):
    (event,) = mv.load_events(save('onset,word,duration\n0,"one, two\nthree",1\n'))
    assert event["word"] == "one, two\nthree"

    with pytest.raises(ValueError, match=r"Line 2 .* swallow"):
        mv.load_events(save('onset,word,duration\n0,"I,1\n1,go",1\n'))


def test_a_thousands_mark_is_read_in_one_way_everywhere(save):
    readers = [
        lambda path: mv.SampleAttributes(path, literallabels=False).targets,
        lambda path: as_numbers(mv.SampleAttributes(path).targets),
        lambda path: mv.table_dataset(path, "targets").targets,
    ]
    for read in readers:
        assert read(save("targets\tchunks\n8.5\t0\n1,234\t1\n")).tolist() == [8.5, 1234]
        assert read(save("targets\tchunks\n8,5\t0\n1,234\t1\n")).tolist() == [8.5, 1.234]
        with pytest.raises(ValueError, match=r"1234 or 1\.234"):
            read(save("targets\tchunks\n8\t0\n1,234\t1\n"))


@pytest.mark.parametrize(("cell", "value"), [("NULL", np.nan), ("1 200.5", 1200.5), ("inf", None), ("TRUE", None)])
@pytest.mark.parametrize("as_if_wide", [False, True])
def test_a_cell_far_down_counts_as_one_at_the_top(save, monkeypatch, cell, value, as_if_wide):
    for limit in ["MANY_COLUMNS", "VERY_MANY_COLUMNS"] * as_if_wide:
        monkeypatch.setattr(f"mvpa_nest.io.delimited.{limit}", 1)
    frame = scores(402)
    path = save(frame.assign(iq=[*frame.iq[:-1], cell]).to_csv(index=False))

    if value is None:
        with pytest.raises(ValueError, match=f"line 403.*{cell}"):
            mv.table_dataset(path, "dx")
    else:
        assert_allclose(mv.table_dataset(path, "dx").samples[:, 0], [*frame.iq[:-1], value])


def test_words_that_fill_a_whole_chunk_of_pandas_are_no_numbers(save):
    path = save(",".join(map("x{}".format, range(64))) + "\n" + ("1," * 63 + "1\n") * 8192 + "1," * 63 + "True\n")

    assert read_cells(path).column(63) == ["1"] * 8192 + ["True"]


@pytest.fixture(params=[1, 100, 10**6])
def long_table(request, monkeypatch, save):
    """Saves 300 rows with some lines after the 250th, which is line 251. The file is read in blocks of any size."""
    monkeypatch.setattr("mvpa_nest.io.delimited.CHARACTERS_PER_BLOCK", request.param)
    monkeypatch.setattr("mvpa_nest.io.delimited.TOP_CHARACTERS", 50)
    rows = [f'{n},"a,""b""",{n % 7}.5\n' for n in range(300)]
    return lambda lines, end="": save("".join(["n,word,rt\n", *rows[:250], lines, *rows[250:], end]))


@pytest.mark.parametrize("lines", ["\n", ",,\n", '"","",""\n', " , , \n", "n,word,rt\n"])
def test_empty_rows_and_repeated_headers_far_down_are_passed_over(long_table, lines):
    cells = read_cells(long_table(lines, end="Total,,3\n" + ",,\n" * 60), ["rt"])

    assert list(cells.lines) == [*range(2, 252), *range(253, 303)]
    assert cells.passed_over == [303]
    assert_array_equal(cells.values[0], np.arange(300))
    assert cells.column(1) == ['a,"b"'] * 300


@pytest.mark.parametrize(
    ("lines", "word"),
    [
        ('1,"x\ny\nz",2\n', "x\ny\nz"),
        ('1, "x,y",2\n', "x,y"),
        ('1,5",2\n', '5"'),
        ("1,NA,2,,\n", "NA"),
        ("1,ä,2\r\n", "ä"),
    ],
)
def test_an_unusual_row_far_down_keeps_its_cells_and_the_numbers_of_the_lines(long_table, lines, word):
    cells = read_cells(long_table(lines), ["rt"])

    assert cells.column(1)[249:252] == ['a,"b"', word, 'a,"b"']
    assert_array_equal(cells.values[2, 249:252], [4.5, 2, 5.5])
    assert list(cells.lines[249:252]) == [251, 252, 252 + lines.count("\n")]


@pytest.mark.parametrize(("lines", "n_cells"), [("1,a\n1,a,2,3\n", 2), ("1,a,2,3\n", 4), ('1,"a,2"\n', 2)])
def test_a_ragged_row_far_down_is_refused_with_its_line(long_table, lines, n_cells):
    with pytest.raises(ValueError, match=f"Line 252 of .* has {n_cells} cells"):
        read_cells(long_table(lines), ["rt"])


def test_a_last_row_that_begins_like_one_far_above_is_no_footer(long_table):
    assert read_cells(long_table("no answer,,\n", end="no answer,,\nsee notes,,\n"), ["rt"]).passed_over == [304]


def test_a_row_with_an_empty_cell_is_no_header(save):
    ds = mv.table_dataset(save("a,b,c\n1,2,3\n4,,6\n7,8,9\n2,3,4\n"))

    assert ds.fa.column.tolist() == ["a", "b", "c"]
    assert_array_equal(ds.samples, [[1, 2, 3], [4, np.nan, 6], [7, 8, 9], [2, 3, 4]])


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y/%m/%d 00:00"])
def test_dates_are_days(save, spelling):
    days = np.tile([19000, 19025, 19400, 19043], 10)
    path = save(scores().assign(scanned=pd.to_datetime(days, unit="D").strftime(spelling)).to_csv(index=False))

    ds = mv.table_dataset(path, "dx")

    assert_array_equal(ds.samples[:, 3], days)
    assert_array_equal(mv.table_dataset(path, "dx", time="scanned").sa.scanned, days)


@pytest.mark.parametrize("dates", [["01/02/2024", "03/02/2024"], ["13/02/2024", "02/13/2024"], ["31/01/55", "1/2/55"]])
def test_dates_that_can_be_read_in_two_ways_are_refused(dates):
    with pytest.raises(ValueError, match="Write it like 2024-01-31"):
        mv.table_dataset(scores().assign(born=dates * 20), "dx")


@pytest.mark.parametrize("target", ["iq", "dx"])
def test_a_code_for_no_answer_is_no_score(target):
    frame = scores()
    frame.loc[[3, 7], "iq"] = [-9999, 999]
    frame.loc[5, "memory"] = 99  # an ordinary score

    with pytest.raises(ValueError, match=r"^The column 'iq' has -9999 in row 3.*missing=\[-9999, 999\]"):
        mv.table_dataset(frame, target)
    cleaned = mv.table_dataset(frame, target, missing=[-9999, 999], drop_unlabelled=True).to_frame()
    assert_array_equal(cleaned.iq.dropna(), frame.iq.drop([3, 7]))
    assert mv.table_dataset(frame, target, keep="iq").to_frame().iq.min() == -9999


def test_one_message_names_every_column_that_needs_a_decision():
    frame = scores().astype(object)
    frame.loc[2] = ["<70", -999, 100.0, None]

    with pytest.raises(ValueError, match=r"3 columns need a decision: \['dx', 'iq', 'memory'\]"):
        mv.table_dataset(frame, "dx")


def test_rows_without_a_target_can_be_left_out(save, capsys):
    frame = scores()
    frame.loc[[2, 9], "dx"] = None
    path = save(frame.to_csv(index=False))

    with suppress(SystemExit):
        main(["describe", str(path), "--target", "dx"])
    ds = load_study(path, target="dx", drop_unlabelled=True)

    assert "--drop-unlabelled" in capsys.readouterr().err
    assert_allclose(ds.samples, frame.dropna().iloc[:, :3])
    assert "Rows left out for lack of a target: 2." in ds.a.preprocessing


def test_the_row_numbers_of_every_saving_are_left_out(save):
    path = save(scores(8).to_csv())
    for _ in range(2):
        save(pd.read_csv(path).to_csv())

    assert mv.table_dataset(path, "dx").fa.column.tolist() == ["iq", "memory", "speed"]


def test_na_is_a_label_in_events(save):
    first, second = mv.load_events(save("onset\tduration\ttrial_type\trt\n0\t1\tNA\tNA\n2\t1\tn/a\t0.5\n"))

    assert (first["trial_type"], second["trial_type"], second["rt"]) == ("NA", None, 0.5)
    assert np.isnan(first["rt"])


def test_an_export_decodes_like_the_clean_file(save, tmp_path):
    (tmp_path / "model.toml").write_text('[[candidate]]\nlearner = "GNB"')
    exported = scores().rename(columns=str.upper).to_csv(sep=";", decimal=",", index=False)
    texts = [scores().to_csv(index=False), f"Our study;;;\n\n{exported};;;\nTotal;1;2;3\n"]

    clean, other = (decode_files(save(text), target="dx", candidates=tmp_path / "model.toml", jobs=1) for text in texts)

    assert_array_equal(other.dataset.samples, clean.dataset.samples)
    assert other.error == clean.error


@pytest.mark.parametrize("codes", [[-9999, -9998], [997, 998, 999], [-999.9, 999.99], [77, 88, 99], [-9]])
def test_codes_do_not_hide_each_other(codes):
    frame = scores().assign(mood=[*codes, *(np.arange(40 - len(codes)) * 7 % 31)])

    with pytest.raises(ValueError, match=re.escape(f"missing={codes}")):
        mv.table_dataset(frame, "dx")
    assert mv.table_dataset(frame, "dx", missing=codes).to_frame().mood.isna().sum() == len(codes)


def test_scores_near_their_ceiling_are_no_codes():
    assert mv.table_dataset(scores().assign(oxygen=[100, 96, 97, 100, 98, 99, 99, 100] * 5), "dx").nfeatures == 4


@pytest.mark.parametrize("sign", ["NULL", ".", "-9999"])
def test_a_sign_for_no_label_is_no_class(sign):
    frame = scores()
    frame.loc[:7, "dx"] = sign

    assert len(mv.table_dataset(frame, "dx", drop_unlabelled=True)) == 32
    assert sign in mv.table_dataset(frame, "dx", categorical="dx").targets


def test_a_code_among_the_labels_of_images_is_no_class(save, tmp_path):
    image = save_image(tmp_path / "bold.nii", noise(12))
    labels = save("".join(f"{label} {run}\n" for run in range(4) for label in (0, 1, -9999)))

    with pytest.raises(ValueError, match=r"\[-9999\].*classes="):
        load_study(image, attributes=labels)
    assert len(load_study(image, attributes=labels, classes=[0, 1])) == 8


def subjects(*statistics):
    """A table's text, with a row at its end for each label and statistic."""
    frame = scores().drop(columns="dx").rename(index="s{}".format)
    footer = [frame.agg([statistic]).round(2).set_axis([label]) for label, statistic in statistics]
    return pd.concat([frame, *footer]).to_csv(index_label="id")


FOOTERS = [
    subjects(("Mean", "mean"), ("SD", "std")),
    subjects(("Anzahl", "count"), ("Mittel", "mean"), ("Streuung", "std")),
    subjects(("Total (n=40)", "sum")),
    subjects(("", "sum")),
    subjects(("Summe", "sum")) + "Note: a, b\n",
]


@pytest.mark.parametrize("text", FOOTERS, ids=range(len(FOOTERS)))
def test_statistics_at_the_end_are_no_subjects(save, text):
    ds = mv.table_dataset(save(text), "iq")

    assert_allclose(ds.samples, scores()[["memory", "speed"]])
    assert any(sentence.startswith("Lines left out as totals or notes: 42") for sentence in ds.a.preprocessing)


def test_no_subject_is_taken_for_a_footer(save):
    assert len(mv.table_dataset(save(subjects(("s40", "mean"))), "iq")) == 41  # all of its scores were imputed
    with pytest.raises(ValueError, match=r"line 42 .* more rows follow"):
        mv.table_dataset(save(subjects(("Summe", "sum"), ("s40", "max"))), "iq")

    for ratings in np.random.default_rng(0).integers(0, 3, (50, 12, 3)):
        assert len(read_cells(save(pd.DataFrame(ratings, columns=[*"abc"]).to_csv(index=False))).lines) == 12


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1970-02", "1971-01"], [31, 365]),
        (["February 1970", "01/1971"], [31, 365]),
        ([datetime.time(8, 30), datetime.timedelta(hours=25, seconds=1)], [30600, 90001]),
    ],
)
def test_months_are_days_and_times_are_seconds(tmp_path, cells, values):
    book = openpyxl.Workbook()
    for row in [["dx", "when"], *zip(scores().dx, cells * 20, strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "table.xlsx")

    assert mv.table_dataset(tmp_path / "table.xlsx", "dx").samples[:2, 0].tolist() == values


@pytest.mark.parametrize(
    "cells", ["31-01-24 15-02-24", "Dec-21 Jan-22", "8.2.21 9.3.21", "25:13 7:02", "9999-12-31 2024-01-31"]
)
def test_a_doubtful_date_or_time_is_refused_with_its_place(save, cells):
    path = save(scores().assign(when=cells.split() * 20).to_csv(index=False))

    with pytest.raises(ValueError, match=f"'when' holds dates or times, but line 2 .* '{cells.split()[0]}'"):
        mv.table_dataset(path, "dx")


def test_a_point_between_tabs_may_group_thousands(save):
    path = save("dx\tvolume\n" + "a\t1.150\nb\t1.021\n" * 150 + "b\t966\n")

    with pytest.raises(ValueError, match=r"1\.15 or 1150"):
        mv.table_dataset(path, "dx")
    assert mv.table_dataset(path, "dx", decimal=",").samples[[0, -1], 0].tolist() == [1150, 966]
    assert mv.load_events(save("onset\tduration\n10.125\t1\n80.375\t1\n150\t1\n"))[0]["onset"] == 10.125


def test_numbered_subjects_are_found_in_a_long_table():
    rng = np.random.default_rng(0)
    subjects = rng.permutation(np.arange(6000) % 30)
    measures = rng.normal(size=(6000, 4)) + rng.normal(size=(30, 4))[subjects]
    frame = pd.DataFrame(measures).add_prefix("x").assign(code=subjects, age=rng.integers(20, 50, 6000))

    ds = mv.table_dataset(frame.assign(dx=rng.integers(2, size=6000)), "dx")

    assert "code" in ds.sa
    assert "age" in ds.fa.column


def test_many_small_subjects_are_found_beside_a_common_number_for_unknown_ones():
    rng = np.random.default_rng(0)
    subjects = rng.permutation(np.arange(30_000) // 3)
    frame = pd.DataFrame(rng.normal(size=(30_000, 4)) + rng.normal(size=(10_000, 4))[subjects]).add_prefix("x")
    codes = np.where(subjects < 800, 0, subjects)  # among a few rows, only these have partners

    ds = mv.table_dataset(frame.assign(code=codes, dx=rng.integers(2, size=10_000)[subjects]), "dx")

    assert ds.a.design["subject"] == "code"


def test_a_clock_with_pauses_is_found_in_a_long_table():
    rng = np.random.default_rng(0)
    seconds = np.where(rng.random(20_000) < 0.15, rng.uniform(0.1, 30, 20_000), 0.7).cumsum()
    frame = pd.DataFrame(rng.normal(size=(20_000, 4)).cumsum(axis=0)).add_prefix("x")

    ds = mv.table_dataset(
        frame.assign(t=seconds, state=np.arange(20_000) // 50 % 2).sample(frac=1, random_state=0), "state"
    )

    assert ds.a.design["time"] == "t"
