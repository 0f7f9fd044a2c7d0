"""Finding the table in a text file, workbook or frame: its header, and its rows among titles, totals and notes."""

import datetime
import os
import re
import unicodedata
import zipfile
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mvpa_nest.io.delimited import LARGEST_TEXT, SEPARATORS, Row, Text, parse_rows
from mvpa_nest.io.numbers import is_number, may_be_thousands, read_number, shown_marks
from mvpa_nest.numerics.arrays import Array
from mvpa_nest.utils.errors import listing, suggestion
from mvpa_nest.utils.files import existing_file
from mvpa_nest.utils.values import as_text, object_vector

WORKBOOKS = (".xlsx", ".xlsm")
OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
TEXTS = tuple(kind + packing for kind in (".csv", ".tsv", ".txt", ".tab") for packing in ("", ".gz"))
TABLE_SUFFIXES = (*TEXTS, *WORKBOOKS, *OTHER_WORKBOOKS)
MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan"})
MOST_TITLE_ROWS = 50
MOST_SUMMARY_ROWS = 10
SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average) ?(\(.*\))?:?", re.IGNORECASE)
FIRST_CELL = {mark: re.compile(rf'(?:[{mark} ]|"")*("[^"]*"|[^{mark}]*)') for mark in SEPARATORS}
EMPTY_CELLS = re.compile(r'[\s;,|"]*')
PLAIN_NUMBER = re.compile(r"[-+]?(?!0\d)\d*[.,]?\d+([eE][-+]?\d+)?")  # 01 may be a label
MANY_FRACTIONS = 20  # more in the top rows make a column a measurement
ONES = str.maketrans("23456789", "1" * 8)
ZEROS = str.maketrans("123456789", "0" * 9)


class Written(NamedTuple):
    """A column as its distinct cells, in the order in which they appear, and each row's position among them."""

    cells: list[Any]
    codes: Array

    @classmethod
    def of(cls, cells: list[Any], codes: Array) -> "Written":
        """Equal cells become one."""
        distinct = list(dict.fromkeys(cells))
        if len(distinct) < len(cells):
            codes = np.array(list(map(dict(zip(distinct, count())).get, cells)))[codes]
        return cls(distinct, codes)

    def only(self, is_kept: Array) -> "Written":
        import pandas as pd

        codes, used = pd.factorize(self.codes[is_kept])
        return Written(object_vector(self.cells)[used].tolist(), codes)

    def tolist(self) -> list[Any]:
        return object_vector(self.cells)[self.codes].tolist()


@dataclass(frozen=True)
class Cells:
    """A table before its cells have a meaning. A column is either plain numbers, or `written` cell by cell."""

    source: str
    names: list[str]
    values: Array  # (n_columns, n_rows), for the columns that are not in `written`
    written: dict[int, Written]  # text, and "" for an empty cell; a frame's may have numbers among them
    lines: Sequence[Any]  # what the user calls each row
    row_word: str = "row"
    separator: str = ""
    marks: Collection[str] = ()  # the decimal marks that the top rows show
    passed_over: Sequence[int] = ()  # the lines of totals and notes

    @cached_property
    def extremes(self) -> tuple[Array, Array]:
        """Each column's lowest and highest number. NaN if it has none."""
        return np.fmin.reduce(self.values, axis=1, initial=np.nan), np.fmax.reduce(self.values, axis=1, initial=np.nan)

    @property
    def inexact_columns(self) -> list[int]:
        """Those with infinity, or with codes so long that floats would confuse them."""
        return np.flatnonzero(np.abs(self.extremes).max(axis=0) >= 2**53).tolist()

    def distinct(self, position: int) -> Written:
        """Any column as if it were written."""
        import pandas as pd

        if position in self.written:
            return self.written[position]
        codes, numbers = pd.factorize(self.values[position], use_na_sentinel=False)
        if (numbers == np.floor(numbers)).all():  # as are the numbers of rows, and they print several times as fast
            return Written(list(map(str, numbers.astype(np.int64).tolist())), codes)
        return Written([as_text(number) if number == number else "" for number in numbers.tolist()], codes)

    def column(self, position: int) -> list[Any]:
        return self.distinct(position).tolist()

    def only(self, is_kept: Array) -> "Cells":
        written = {position: column.only(is_kept) for position, column in self.written.items()}
        lines = [self.lines[row] for row in np.flatnonzero(is_kept).tolist()]
        return replace(self, values=self.values.compress(is_kept, axis=1), written=written, lines=lines)

    def where(self, row: int) -> str:
        return f"{self.row_word} {self.lines[row]} of {self.source}"

    def units_hint(self, row: int) -> str:
        if row > 0 or any(is_number(self.distinct(position).cells[0]) for position in range(len(self.names))):
            return ""
        return " If that row gives units or continues the header, remove it."

    @cached_property
    def _keys(self) -> list[str]:
        return name_keys(self.names)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, key in enumerate(self._keys):
            positions.setdefault(key, []).append(position)
        return positions

    def find(self, name: Any) -> int:
        """A column's position. Letter case, spaces and underscores matter only where they tell two names apart."""
        name = str(name).strip() or "Unnamed: 0"
        found = self._positions.get(name_key(name), [])
        found = [position for position in found if self.names[position] == name] or found
        if not found:
            raise ValueError(
                f"There is no column {name!r} in {self.source}, only {listing(self.names, 20)}."
                f"{suggestion(name, self.names)}"
            )
        if len(found) > 1:
            raise ValueError(
                f"Columns {listing(position + 1 for position in found)} of {self.source} are all called {name!r}. "
                "Give each its own name."
            )
        return found[0]


def name_key(name: Any) -> str:
    return "".join(unicodedata.normalize("NFKC", as_text(name)).casefold().split()).replace("_", "")


def name_keys(names: Sequence[str]) -> list[str]:
    return name_key("\0".join([*names, ""])).split("\0")[:-1]


def read_cells(
    source: Any,
    wanted: Sequence[Any] = (),
    sheet: str | None = None,
    as_text: Sequence[Any] = (),
    decimal: str | None = None,
    as_labels: Sequence[Any] = (),
) -> Cells:
    """The cells of a file or frame that has a header.

    The names of `wanted` columns help to find the sheet and the header. The columns `as_text` keep their spelling.
    So do those `as_labels`, unless their top rows are plainly measurements.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', but got {decimal!r}.")
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _of_frame(source)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"A table must be a path or a pandas DataFrame, but got a {type(source).__name__}.")

    keys = set(name_keys(list(map(str, wanted))))
    suffix = Path(source).suffix.lower()
    if suffix in OTHER_WORKBOOKS:
        raise ValueError(f"{source} is in a format that cannot be read here. Save it as .xlsx or as CSV.")
    text = _sheet(source, sheet, keys, decimal or ".") if suffix in WORKBOOKS else Text.of(source)

    header = _header(text.top[:MOST_TITLE_ROWS], keys)
    headings = header.cells
    below = [row for row in text.top if row.line > header.line and row.width > 1 and row.text != header.text]
    if below and all(row.width == header.width + 1 for row in below) and any(row.cells[-1] for row in below):
        if len({row.cells[0] for row in below}) < len(below):
            raise ValueError(f"The header of {text.source} has a name too few for its {header.width + 1} columns.")
        headings = ["", *headings]  # R leaves out the heading of its row names

    text_keys, label_keys = (set(name_keys(list(map(str, names)))) for names in (as_text, as_labels))
    positions = [
        position
        for position, key in enumerate(name_keys(headings))
        if key in text_keys or (key in label_keys and not _are_fractions(below, position))
    ]
    cells = cells_below(text, header, headings, as_text=positions, decimal=decimal)
    if not cells.lines:
        raise ValueError(f"{text.source} has a header, {listing(headings, 6)}, but no rows below it.")
    return replace(cells, row_word="row") if suffix in WORKBOOKS else cells


def _are_fractions(rows: list[Row], position: int) -> bool:
    cells = {cell for row in rows for cell in row.cells[position : position + 1]}
    return sum(bool(re.search(r"\d[.,]\d", cell)) for cell in cells) > MANY_FRACTIONS


def cells_below(
    text: Text,
    header: Row | None,
    headings: Sequence[str],
    *,
    as_text: Collection[int] | None = None,
    decimal: str | None = None,
    is_data: Callable[[Row], bool] | None = None,
    n_needed: int | None = None,
    may_have_footer: bool = True,
    with_empty_rows: bool = False,
) -> Cells:
    """The rows below `header`, under these `headings`. By default every column is kept as it is written.

    A row must have `n_needed` cells, by default up to the last heading.
    """
    width = len(headings)
    n_named = max((position + 1 for position, heading in enumerate(headings) if heading), default=width)
    footer: list[Row] = []

    header_line, header_text = header[:2] if header else (0, None)

    def in_body(rows: Iterable[Row]) -> Iterator[Row]:
        # Files that were joined repeat their header.
        return filter(is_data, (row for row in rows if row.line > header_line and row.text != header_text))

    def body() -> Iterator[Row]:
        like = header._replace(width=width) if header and not is_data else None
        return in_body(text.rows(with_empty=with_empty_rows, header=like))

    def rows() -> Iterator[Row]:
        for row in _above_footer(body, width, footer) if may_have_footer and width > 1 else body():
            yield row if row.width == width else _fitted(row, headings, n_needed or n_named, text.source)

    top = list(in_body(text.top))
    marks, odd = _marks_and_odd_columns(top)
    written = set(range(width) if as_text is None else as_text) | odd.intersection(range(width))
    is_padded = any(f"{text.separator} " in text.separator + row.text for row in top)

    # pandas gets a mark only where `read_numbers` would choose the same. With none, it parses whole numbers alone.
    usual = "\1" if text.separator == ";" else "."
    mark = decimal or (marks[0] if len(marks) == 1 else usual)
    if mark == text.separator:
        mark = "\1"

    def parsed(written: set[int]) -> Cells:
        values, distinct, lines = parse_rows(rows, written, MISSING, mark, is_padded)
        values = values.reshape(width, len(lines))
        columns = {n: Written.of(_tidy_texts(cells), values[n].astype(np.intp)) for n, cells in distinct.items()}

        # A separator at the end of each line makes no column.
        end = width
        while end > n_named and not (any(columns[end - 1].cells) if end - 1 in columns else _has_any(values[end - 1])):
            end -= 1
            columns.pop(end, None)
        notes = [row.line for row in footer]
        names = _names(headings[:end])
        return Cells(text.source, names, values[:end], columns, lines, "line", text.separator, marks, notes)

    table = parsed(written)
    doubtful = table.inexact_columns
    if not decimal and len(marks) != 1:  # the mark was a guess
        large = np.flatnonzero(table.extremes[1] >= 100).tolist()
        doubtful += [position for position in large if may_be_thousands(table.values[position])]
    if doubtful:
        written.update(table.written, doubtful)
        del table
        table = parsed(written)
    return _without_summaries(table) if may_have_footer and len(table.names) > 1 else table


def _marks_and_odd_columns(rows: list[Row]) -> tuple[list[str], set[int]]:
    """The decimal marks that the first cells show, and the columns with a cell that is no plain number."""
    first: list[str] = []
    plain = set(MISSING)
    odd: set[int] = set()
    for row in rows:
        # How a cell is read depends on its form, and numbers have few forms.
        forms = row._replace(text=row.text.translate(ONES).replace("10", "11")).cells
        first += forms[: 2000 - len(first)]
        if not plain.issuperset(forms):
            plain.update(filter(PLAIN_NUMBER.fullmatch, set(forms) - plain))
            odd.update(position for position, form in enumerate(forms) if form not in plain)
    return shown_marks(map(read_number, set(first))), odd


def _has_any(numbers: Array) -> bool:
    return not np.isnan(numbers).all()


def _header(top: list[Row], keys: set[str]) -> Row:
    """The fullest row with the wanted names; without any, the first that is about as full as the rows of data."""
    ranks = []
    for row in top:
        cells = row.cells
        ranks.append((len(keys.intersection(name_keys(cells))), len(cells) - cells.count("")))
    filled = [n_filled for _, n_filled in ranks]
    if max(ranks)[0]:
        return top[ranks.index(max(ranks))]
    usual = Counter(filled).most_common(1)[0][0]
    return next(row for row, n_filled in zip(top, filled, strict=True) if n_filled >= min(usual, max(usual - 1, 3)))


def _above_footer(body: Callable[[], Iterator[Row]], width: int, footer: list[Row]) -> Iterator[Row]:
    """Move the notes and totals at the end into `footer`. They begin with words that no row above begins with."""
    last: deque[Row] = deque()
    n_last = 0
    top = None
    for row in body():
        top = top or next(iter(row.singly()))
        last.append(row)
        n_last += row.n_rows
        while n_last - last[0].n_rows >= MOST_TITLE_ROWS:
            n_last -= last[0].n_rows
            yield last.popleft()

    footer.clear()
    while last and top and len(footer) < MOST_TITLE_ROWS:
        last.extend(last.pop().last_apart())
        if last[-1].line == top.line or not _is_remark(last[-1], width, top):
            break
        footer.insert(0, last.pop())

    if footer:
        words = [_first_words(row)[0] for row in footer]
        first_lines: dict[str, int] = {}
        for stretch in body():
            for row in stretch.singly() if any(word in stretch.text for word in words) else ():
                first_lines.setdefault(_first_words(row)[0], row.line)
        while any(first_lines[_first_words(row)[0]] < row.line for row in footer):
            last.append(footer.pop(0))
    yield from last


def _first_words(row: Row) -> tuple[str, bool]:
    """The first cell that holds anything, and whether it is the only one."""
    first = FIRST_CELL[row.separator].match(row.text)
    assert first is not None
    return first[1].strip(' "\n'), bool(EMPTY_CELLS.fullmatch(row.text, first.end()))


def _is_remark(row: Row, width: int, top: Row) -> bool:
    words, is_alone = _first_words(row)
    is_note = is_alone and (0 < row.width < width or " " in words) and not is_number(words)
    if ": " in f"{words} " and ":" not in _first_words(top)[0]:  # `Note: a, b` spreads over cells
        is_note = is_note or not any(map(is_number, row.cells))
    return is_note or bool(SUMMARY.fullmatch(words))


def _without_summaries(cells: Cells) -> Cells:
    """Leave out a row near the end that sums up those above it, and the further statistics below it."""
    n_rows = len(cells.lines)
    start = max(n_rows - MOST_SUMMARY_ROWS, n_rows // 2 + 1)
    names, codes = cells.written.get(0) or (["0"], np.zeros(n_rows, dtype=np.intp))
    labels = [names[code] for code in codes[start:].tolist()]
    usual = _patterns(names[: codes[:start].max(initial=0) + 1])

    for row, label in enumerate(labels, start):
        is_usual = _patterns([label]) <= usual and not is_number(label)
        chance_of_label = 1 if is_number(label) else len(usual) / row
        if not is_usual and (SUMMARY.fullmatch(label) or chance_of_label * _chance_of_summary(cells, row) < 1e-4):
            if not usual.isdisjoint(_patterns(labels[row + 1 - start :])):
                raise ValueError(f"Remove {cells.where(row)}: it sums up the rows above it, but more rows follow.")
            records = cells.only(np.arange(n_rows) < row)
            return replace(records, passed_over=[*cells.lines[row:], *cells.passed_over])
        usual |= _patterns([label])
    return cells


def _patterns(labels: list[str]) -> set[str]:
    """s60 is named like s59."""
    forms = "\0".join([*labels, ""]).translate(ZEROS).split("\0")[:-1]
    return {re.sub(r"\d+", "0", form) for form in set(forms)}


def _chance_of_summary(cells: Cells, row: int) -> float:
    """If each number in the row is the sum, mean or count of those above it, the chance of that; otherwise 1."""
    chance = 1.0
    for position, column in enumerate(cells.values):
        value = float(column[row])
        if position in cells.written or np.isnan(value):
            continue
        is_absent = np.isnan(column[:row])
        above = column[:row][~is_absent] if is_absent.any() else column[:row]
        if len(above) < 5:
            continue

        last_digit = next((10.0**-n for n in range(6) if round(value, n) == value), 1e-6)
        total = above.sum()
        is_sum = abs(value - total) <= 1e-3 * abs(total) + last_digit / 2  # its terms may have been rounded
        if not (is_sum or abs(value - total / len(above)) <= 0.51 * last_digit or value == len(above)):
            return 1.0
        chance *= last_digit / max(np.abs(above - value).mean(), last_digit)
    return chance


def _fitted(row: Row, headings: Sequence[str], n_needed: int, source: str) -> Row:
    if not row.width:
        raise ValueError(
            f"Line {row.line} of {source} opens a quotation mark that would swallow the next row. "
            "Close it, or take the line break out of the cell."
        )
    cells = row.cells
    width = len(headings)
    if len(cells) < n_needed or any(cells[width:]):
        raise ValueError(
            f"Line {row.line} of {source} has {len(cells)} cells, {listing(cells, 6)}, which does not fit the {width} "
            f"columns {listing(headings, 6)}. Give every row a cell for each column, and put text that holds "
            f"{row.separator!r} in quotes."
        )
    return Row.of(row.line, (cells + [""] * width)[:width], row.separator)


def _names(headings: Sequence[str]) -> list[str]:
    """Columns without a heading are named as pandas names them, also if it saved the table more than once."""
    names = [" ".join(heading.split()) for heading in _tidy_texts(headings)]
    taken = set(names)
    for position, name in enumerate(names):
        if not name:
            choices = (f"Unnamed: {position}" + (f".{n}" if n else "") for n in range(len(names) + 1))
            names[position] = next(choice for choice in choices if choice not in taken)
    return names


def _tidy(value: Any) -> Any:
    """A number as it is, and anything else as text without spaces around it and with accents stored in one way."""
    if isinstance(value, int | float | np.number) and not isinstance(value, bool):
        return value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return unicodedata.normalize("NFC", str(value)).strip()


def _tidy_texts(texts: Iterable[str]) -> list[str]:
    return list(map(str.strip, map(partial(unicodedata.normalize, "NFC"), texts)))


def _of_frame(frame: Any) -> Cells:
    if not len(frame):
        raise ValueError("The frame has no rows.")
    lines = frame.index.tolist()
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)

    is_numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], dtype=bool)
    values = np.zeros(frame.shape[::-1])
    values[is_numeric] = frame.iloc[:, is_numeric].to_numpy(np.float64, na_value=np.nan).T
    table = Cells("the frame", _names(list(map(str, frame.columns))), values, {}, lines)
    for position in [*np.flatnonzero(~is_numeric).tolist(), *table.inexact_columns]:
        column = frame.iloc[:, position]
        cells = object_vector(list(map(_tidy, column.tolist())))
        cells[column.isna().to_numpy()] = ""
        table.written[position] = Written.of(cells.tolist(), np.arange(len(cells)))
    return table


def _sheet(path: Any, sheet: str | None, keys: set[str], decimal: str) -> Text:
    frames = read_sheets(path)
    if sheet is None:
        filled = [name for name, frame in frames.items() if len(frame) > 1] or list(frames)
        tops = {name: frames[name].head(MOST_TITLE_ROWS).to_numpy() for name in filled}
        fitting = [name for name in filled if any(keys <= set(map(name_key, row)) for row in tops[name])]
        if len(fitting) > 1:
            raise ValueError(f"The table could be any of the sheets {listing(fitting)} of {path}. Pass sheet=...")
        sheet = fitting[0] if fitting else max(filled, key=lambda name: len(frames[name]))
    if sheet not in frames:
        raise ValueError(f"{path} has no sheet {sheet!r}, only {listing(frames)}.{suggestion(sheet, frames)}")

    return sheet_as_text(frames[sheet], f"{path} (sheet {sheet!r})", decimal)


def read_sheets(path: Any) -> dict[str, Any]:
    """Each sheet of a workbook as a frame of cells. A formula gives the value that was saved with it."""
    import pandas as pd

    file = existing_file(path)
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(part.file_size for part in archive.infolist()) > LARGEST_TEXT:
                raise ValueError("it unpacks to more than the limit of 2 GiB")
        frames = pd.read_excel(file, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise ValueError(f"{path} is no readable Excel workbook ({error}). Save it again as .xlsx.") from None
    return frames


def sheet_as_text(frame: Any, source: str, decimal: str = ".") -> Text:
    """The text that Excel would export."""

    def exported(value: Any) -> Any:
        if not isinstance(value, float):
            return _tidy(value)
        return re.sub(r"^(-?[1-9]\d{0,2}\.\d{3})$", r"\g<1>0", as_text(value)).replace(".", decimal)  # not thousands

    rows = [Row.of(line, list(map(exported, row)), "\t") for line, row in enumerate(frame.to_numpy(), start=1)]
    filled = [row for row in rows if row.text.strip(' \t"\n')]
    return Text(source, "\t", lambda **options: filled)
