"""Tables as datasets."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, product
from typing import Any

import numpy as np

from mvpa_nest.core.columns import Columns
from mvpa_nest.core.dataset import Dataset
from mvpa_nest.design.design import guessed
from mvpa_nest.design.identifiers import Column, Identifiers, find_identifiers, is_headed_as_name
from mvpa_nest.design.reading import subject_codes
from mvpa_nest.io.cells import MISSING, Cells, name_key, read_cells
from mvpa_nest.io.column_reader import MOST_NUMBERED_CATEGORIES, ColumnReader
from mvpa_nest.io.numbers import MISSING_CODES, missing_codes
from mvpa_nest.io.spelling import spelling_key
from mvpa_nest.numerics.arrays import Array, spans
from mvpa_nest.numerics.collector import collector_paused
from mvpa_nest.utils.errors import listing
from mvpa_nest.utils.values import as_list, as_text, object_vector

MOST_CATEGORIES = 1000
# In fewer new rows, a column may be all missing or all new by chance.
ROWS_TO_REFUSE = 10
MOST_PROBLEMS = 10  # that a message spells out
# What exports write for a label that is missing. `None`, `null` and `-` may well be classes.
NO_LABELS = {"NULL", "#NULL!", ".", "?", *(str(code) for code in MISSING_CODES if code < -9)}
RESERVED = ("targets", "chunks", "partitions")


@collector_paused()
def table_dataset(
    table: Any,
    targets: str | None = None,
    chunks: str | None = None,
    drop: Any = (),
    *,
    subject: str | bool | None = None,
    time: str | bool | None = None,
    confounds: Any = (),
    keep: Any = (),
    categorical: Any = (),
    missing: Any = (),
    decimal: str | None = None,
    sheet: str | None = None,
    drop_unlabelled: bool = False,
) -> Dataset:
    """Read a table with a row per sample. Learners impute, encode and scale it inside each training fold.

    A column that names rows or subjects, whatever its heading, or that never varies becomes a sample attribute.

    Parameters
    ----------
    table : path or pandas.DataFrame
        A CSV, TSV or Excel file.
    targets : str, optional
        The column to predict.
    chunks : str, optional
        The column whose groups (sites, runs, families) are never split between training and test.
    drop : list of str, optional
        Columns to leave out.
    subject, time : str or False, optional
        The columns that say whose each row is, and when it was recorded within its chunk. By default they are found
        from the cells. False says that there is none.
    confounds : list of str, optional
        Columns that are no predictors, and whose effect cross-validation removes from the others.
    keep : list of str, optional
        Columns that are predictors, even if they look like serial numbers or names, or whose 999 is a true value.
    categorical : list of str, optional
        Columns whose cells are categories exactly as written, even if they look like numbers.
    missing : list, optional
        What else marks a missing cell, besides an empty one, `NA`, `n/a` and `NaN`; for example `[-999, "?"]`.
    decimal : {".", ","}, optional
        The decimal mark. It is needed only if the numbers leave it open, as `1,234` does.
    sheet : str, optional
        By default, the sheet that has the named columns.
    drop_unlabelled : bool, default=False
        Leave out the rows without a target, rather than refuse them.

    Returns
    -------
    Dataset
        `fa.column` names the features. A missing cell is NaN, and text is a position in the column's `fa.categories`.
        Dates are days since 1970, and times are seconds.
    """
    given = {"targets": targets, "chunks": chunks, "subject": subject, "time": time}
    named = {role: name for role, name in given.items() if name is not None and name is not False}
    if not all(isinstance(name, str | int) and name is not True for name in named.values()):
        raise TypeError("targets, chunks, subject and time must each be the name of one column.")
    signs = list(map(as_text, as_list(missing)))
    labelled = [*named.values(), *as_list(confounds)]
    cells = read_cells(table, list(named.values()), sheet, as_list(categorical), decimal, as_labels=labelled)
    reader = ColumnReader(cells, MISSING.union(signs), decimal)

    # From here on, columns go by their positions.
    roles = {role: cells.find(name) for role, name in named.items()}
    confounded = list(dict.fromkeys(map(cells.find, as_list(confounds))))
    if [*roles.values(), *confounded].count(roles.get("targets", -1)) > 1:
        raise ValueError(f"The column {targets!r} cannot be both the targets and the chunks, subject or a confound.")
    dropped = sorted({*map(cells.find, as_list(drop))} - {*roles.values(), *confounded})
    as_written = {*map(cells.find, as_list(categorical)), *_columns_of_kind(table, cells, "category")}

    kept = {*map(cells.find, as_list(keep)), *map(cells.find, as_list(categorical))}
    problems: dict[str, str] = {}  # by column, so that one message can name them all

    n_rows = len(cells.lines)
    if drop_unlabelled and "targets" in roles:
        with _noting(problems, cells.names[roles["targets"]]):
            is_labelled = ~_label_values(reader, roles["targets"], "targets", roles["targets"] in as_written)[1]
            if is_labelled.any():
                cells = cells.only(is_labelled)
                reader = ColumnReader(cells, MISSING.union(signs), decimal)

    labels = {}
    for role, position in roles.items():
        with _noting(problems, cells.names[position]):
            labels[role] = _labels(reader, position, role, position in as_written, position in kept)
    confound_values = {}
    for position in confounded:
        with _noting(problems, cells.names[position]):
            values = _labels(reader, position, "confounds", position in as_written, position in kept)
            confound_values[position] = values if values.dtype == object else values.astype(np.float64)
    if "targets" in labels and roles["targets"] in _columns_of_kind(table, cells, "bool"):
        labels["targets"] = labels["targets"] == "True"  # so that predictions compare equal to the frame's
    groups = {role: subject_codes(values) for role, values in labels.items() if role in ("chunks", "subject")}
    if subject is False:
        groups["subject"] = np.arange(len(cells.lines))

    others = sorted({*range(len(cells.names))} - {*dropped, *roles.values(), *confounded})
    lowest, highest = (extreme.tolist() for extreme in cells.extremes)
    columns, constant = _varying_columns(reader, others, as_written, np.less(lowest, highest).tolist(), problems)
    found = find_identifiers(
        [*columns.values()],
        [cells.names[position] for position in kept],
        labels.get("targets"),
        groups.get("chunks"),
        groups.get("subject"),
        time is None,
    )
    identifiers = [position for position, column in columns.items() if column.name in found.names]
    predictors = {position: column for position, column in columns.items() if position not in identifiers}

    for position, column in predictors.items():
        may_have_codes = position in cells.written or not MISSING_CODES.isdisjoint(
            (lowest[position], highest[position])
        )
        if (may_have_codes or signs) and position not in as_written:
            with _noting(problems, column.name):
                if column.texts:
                    _check_categories(reader, position, len(column.texts))
                elif position not in kept:
                    _refuse_codes(cells, position, column.values)
    _refuse(problems)
    ds = _predictors(cells, list(predictors.values()), found, signs)

    ds.sa.update({role: labels[role] for role in ("targets", "chunks") if role in labels})
    for position in sorted([*constant, *identifiers]):
        is_time = cells.names[position] == found.time
        shown = columns[position].values if is_time else _shown(reader, position)
        ds.sa[_attribute_name(cells.names[position])] = shown
    for position, values in confound_values.items():
        ds.sa[_attribute_name(cells.names[position])] = values

    ds.a.update({f"{role}_column": cells.names[roles[role]] for role in ("targets", "chunks") if role in roles})
    ds.a["missing_cells"] = signs
    ds.a["sources"] = [os.path.abspath(os.path.expanduser(table))] if isinstance(table, str | os.PathLike) else []
    left_out = {
        "on request": dropped,
        "as identifiers": identifiers,
        "as constant": constant,
        "as confounds": confounded,
    }
    ds.a["preprocessing"] = _sentences(ds, cells, left_out, n_rows - len(ds))

    ds.a["design"] = _found_design(ds, found)
    for role in ("subject", "time"):
        if role in roles:
            name = "chunks" if roles[role] == roles.get("chunks") else _attribute_name(cells.names[roles[role]])
            ds.sa[name] = labels[role]
            ds.declare(**{role: name})
        elif given[role] is False:
            ds.declare(**{role: None})
    if confounded:
        ds.declare(confounds=[_attribute_name(cells.names[position]) for position in confounded])
    return ds


@contextmanager
def _noting(problems: dict[str, str], name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        problems.setdefault(name, str(error))


def _refuse(problems: dict[str, str]) -> None:
    messages = list(problems.values())[:MOST_PROBLEMS]
    if len(problems) > 1:
        messages.insert(0, f"{len(problems):,} columns need a decision: {listing(problems, 1000)}.")
    if messages:
        raise ValueError("\n".join(messages))


def _varying_columns(
    reader: ColumnReader, positions: list[int], as_written: set[int], varies: list[bool], problems: dict[str, str]
) -> tuple[dict[int, Column], list[int]]:
    """The columns that vary, by their positions, and the positions of those that do not."""
    cells = reader.cells
    n_named_so = Counter(cells.names)
    columns, constant = {}, []
    for position in positions:
        name = cells.names[position]
        if position not in cells.written and position not in as_written and varies[position] and n_named_so[name] == 1:
            columns[position] = Column(name, reader.numbers(position), [])
            continue

        with _noting(problems, name):
            cells.find(name)  # refuses a name that two columns have
            texts = dict.fromkeys(reader.distinct_texts(position).cells)
            if len(texts) == 1 and (None in texts or len(cells.lines) > 1):
                constant.append(position)
            elif position not in as_written and _is_measured(reader, position):
                columns[position] = Column(name, _numbers(reader, position), [])
            else:
                categories = sorted(filter(None, texts))
                columns[position] = Column(name, _codes(reader, position, categories), categories)
    return columns, constant


def _is_measured(reader: ColumnReader, position: int) -> bool:
    # Subjects may be called 12 and 12b.
    are_names = is_headed_as_name(reader.cells.names[position]) and reader.has_stray_text(position)
    return not are_names and (reader.is_dated(position) or reader.is_numeric(position))


def _numbers(reader: ColumnReader, position: int) -> Array:
    name = reader.cells.names[position]
    advice = f". If it marks a missing value, list it in missing=; if these are categories, pass categorical=[{name!r}]"
    return reader.numbers(position, advice, ", or pass decimal='.' or decimal=','", may_be_dates=True)


def _refuse_codes(cells: Cells, position: int, values: Array) -> None:
    if codes := missing_codes(values):
        name = cells.names[position]
        raise ValueError(
            f"The column {name!r} has {codes[0]} in {cells.where(int(np.argmax(values == codes[0])))}, far from its "
            f"other values. If that marks a missing value, pass missing={codes}; if it is true, pass keep=[{name!r}]."
        )


def _predictors(cells: Cells, columns: list[Column], found: Identifiers, signs: list[str]) -> Dataset:
    if not columns:
        advice = f" If {found.names[0]!r} is a predictor, pass keep=[{found.names[0]!r}]." if found.names else ""
        raise ValueError(f"No column of {cells.source} is left to predict from. It has {listing(cells.names)}.{advice}")

    samples = np.empty((len(cells.lines), len(columns)))
    for rows, some in product(spans(len(samples), 2048), spans(len(columns), 32)):  # tiles, which stay in the cache
        samples[rows, some] = np.array([column.values[rows] for column in columns[some]]).T
    layout = Columns([column.name for column in columns], [list(column.texts) for column in columns], signs)
    return Dataset(samples, fa=layout.fa)


def _shown(reader: ColumnReader, position: int) -> Array:
    texts, codes = reader.distinct_texts(position)
    return object_vector([text or "" for text in texts])[codes]


def _attribute_name(heading: str) -> str:
    return f"{heading} column" if heading in RESERVED else heading


def _found_design(ds: Dataset, found: Identifiers) -> dict[str, Any]:
    design: dict[str, Any] = {"row": "record"}
    if found.subject is not None:
        column, name = found.subject, _attribute_name(found.subject.name)
        if name not in ds.sa:
            ds.sa[name] = np.array(column.texts)[column.codes]
        n_subjects = column.codes.max() + 1
        sentence = f"The column {column.name!r} names {n_subjects:,} subjects, whose rows depend on each other."
        design = guessed(design, "subject", name, sentence)
    if found.time is not None:
        sentence = f"The column {found.time!r} is the time, since rows that are neighbours in it are alike."
        design = guessed(design, "time", _attribute_name(found.time), sentence)
    return design


@collector_paused()
def table_like(table: Any, columns: Columns, attributes: Any = ()) -> Dataset:
    """New rows in the layout of a known table. Columns are matched by name, and any others are passed over.

    Those of the columns `attributes` that the table has become sample attributes.
    """
    categorical = [name for name, known in zip(columns.names, columns.categories, strict=True) if known]
    cells = read_cells(table, columns.names, as_text=[*categorical, *attributes])
    reader = ColumnReader(cells, MISSING.union(columns.missing))
    values = []
    problems: dict[str, str] = {}
    for name, known in zip(columns.names, columns.categories, strict=True):
        with _noting(problems, name):
            position = cells.find(name)
            values.append(_codes(reader, position, known) if known else reader.numbers(position, may_be_dates=True))
            _require_usable(name, values[-1], known, reader, position)
    _refuse(problems)

    # Only a warning, since a model does not remember whether training was told that such a value is true.
    samples = np.column_stack(values)
    extremes = [np.fmin.reduce(samples), np.fmax.reduce(samples)]
    for position in np.flatnonzero(np.isin(extremes, list(MISSING_CODES)).any(axis=0)).tolist():
        if not columns.categories[position] and (codes := missing_codes(samples[:, position])):
            message = (
                f"The column {columns.names[position]!r} has {codes}. If that marks a missing value, empty the cells."
            )
            warnings.warn(message, stacklevel=2)

    headings = set(map(name_key, cells.names))
    sa = {name: _new_attribute(reader, cells.find(name)) for name in attributes if name_key(name) in headings}
    return Dataset(samples, sa, columns.fa)


def _require_usable(name: str, values: Array, categories: list[str], reader: ColumnReader, position: int) -> None:
    """Missing cells and new categories are filled in, which would hide that a whole predictor is lost."""
    is_usable = values < len(categories) if categories else ~np.isnan(values)
    if len(values) < 2 or is_usable.any():
        return

    if found := sorted(set(filter(None, reader.texts(position)))):
        problem = f"holds only {listing(found, 5)}, but the model knows {listing(categories, 5)}"
    else:
        problem = "is empty"
    message = f"The column {name!r} {problem}, so it cannot inform any of the {len(values)} predictions."
    is_one_new_group = len(found) == 1  # such as the patients of a new site
    if len(values) >= ROWS_TO_REFUSE and not is_one_new_group:
        raise ValueError(f"{message} Write it as in the training table, or train a model without it.")
    warnings.warn(message, stacklevel=2)


def _new_attribute(reader: ColumnReader, position: int) -> Array:
    """Numbers if every cell is one, and else text: sites may be called 1, 2 and `3b`."""
    if reader.is_dated(position) or (reader.is_numeric(position) and not reader.has_stray_text(position)):
        return reader.numbers(position, may_be_dates=True)
    return np.array(reader.texts(position), dtype=object)


def _columns_of_kind(table: Any, cells: Cells, dtype: str) -> list[int]:
    return list(map(cells.find, table.select_dtypes(dtype).columns)) if hasattr(table, "select_dtypes") else []


def _codes(reader: ColumnReader, position: int, categories: list[str]) -> Array:
    """Each row's position among the categories, the one after the last for a new text, and NaN for a missing cell."""
    texts, rows = reader.distinct_texts(position)
    codes: dict[str | None, float] = dict(zip(categories, count()))
    if new := [text for text in texts if text and text not in codes]:
        keys = Counter(map(_category_key, categories))
        close = {key: code for code, category in enumerate(categories) if keys[key := _category_key(category)] == 1}
        codes |= {text: close.get(_category_key(text), len(categories)) for text in new}
    codes[None] = np.nan
    return np.fromiter(map(codes.__getitem__, texts), np.float64, len(texts))[rows]


def _category_key(text: str) -> str:
    """pandas reads the codes `01` and `2.0` as the numbers 1 and 2, and those must find their category."""
    return re.sub(r"^0*(\d+)(\.0+)?$", r"\1", spelling_key(text))


def _label_values(reader: ColumnReader, position: int, role: str, is_declared: bool) -> tuple[Array, Array]:
    """Numbers if the cells are plainly numbers, and else text; and which rows have no value."""
    strays = reader.stray_texts(position)
    names_groups = role in ("chunks", "subject")

    # Labels such as 1, 2 and `rest` are text. A lone word among numbers, or one among measurements, is a slip.
    counts = reader.counts(position) if strays else Counter()
    is_slip = len(counts) - len(strays) > MOST_NUMBERED_CATEGORIES or any(counts[text] == 1 for text in strays)
    is_text = reader.has_padded_codes(position) or bool(strays and (names_groups or not is_slip))
    is_dated = reader.is_dated(position) and not names_groups
    if not is_declared and (is_dated or (not is_text and reader.is_numeric(position))):
        values = _numbers(reader, position)
        return values, np.isnan(values)

    texts, codes = reader.distinct_texts(position)
    if not is_declared:
        reader.require_one_spelling(position)
        texts = [None if text in NO_LABELS else text for text in texts]
    return object_vector(texts)[codes], np.array([text is None for text in texts])[codes]


def _labels(reader: ColumnReader, position: int, role: str, is_declared: bool, is_kept: bool) -> Array:
    cells = reader.cells
    values, is_absent = _label_values(reader, position, role, is_declared)
    if absent := np.flatnonzero(is_absent).tolist():
        others = f", nor in {cells.row_word}s {listing(cells.lines[row] for row in absent[1:])}" * (len(absent) > 1)
        remedy = "leave those rows out with drop_unlabelled=True" if role == "targets" else "remove those rows"
        raise ValueError(
            f"Every row needs its {role.removesuffix('s')}, but the column {cells.names[position]!r} has no value in "
            f"{cells.where(absent[0])}{others}. Fill it in, or {remedy}.{cells.units_hint(absent[0])}"
        )
    if values.dtype == object:
        return values

    if role in ("targets", "confounds") and not is_kept:
        _refuse_codes(cells, position, values)
    is_whole = (values == np.floor(values)).all() and np.abs(values).max() < 2**53
    return values.astype(np.int64) if is_whole else values.copy()  # a view would keep the whole table


def _check_categories(reader: ColumnReader, position: int, n_distinct: int) -> None:
    name = reader.cells.names[position]
    if n_distinct > MOST_CATEGORIES:
        raise ValueError(
            f"The column {name!r} has {n_distinct:,} different texts, and the limit is {MOST_CATEGORIES:,}. "
            f"Pass drop=[{name!r}], or categorical=[{name!r}] to give each a feature regardless."
        )
    reader.require_one_spelling(position)


def _sentences(ds: Dataset, cells: Cells, left_out: dict[str, list[int]], n_unlabelled: int) -> list[str]:
    n_text, n_missing = sum(map(bool, ds.fa.categories)), np.count_nonzero(np.isnan(ds.samples))
    sentences = [
        f"The table had {len(ds):,} rows, with {ds.nfeatures - n_text:,} numeric and {n_text:,} categorical "
        f"predictors and {n_missing:,} missing {'cell' if n_missing == 1 else 'cells'}."
    ]
    for why, positions in left_out.items():
        if positions:
            sentences.append(f"Columns left out {why}: {', '.join(cells.names[i] for i in positions)}.")
    if n_unlabelled:
        sentences.append(f"Rows left out for lack of a target: {n_unlabelled:,}.")
    if cells.passed_over:
        sentences.append(f"Lines left out as totals or notes: {', '.join(map(str, cells.passed_over))}.")
    if n_text < ds.nfeatures:
        sentences.append(
            "Within each training fold, missing numbers were replaced by the column's mean, and numeric columns were "
            "scaled to zero mean and unit variance."
        )
    if n_text:
        sentences.append(
            "Categorical columns were one-hot encoded with the categories of each training fold, a missing cell "
            "counting as a category."
        )
    return sentences
