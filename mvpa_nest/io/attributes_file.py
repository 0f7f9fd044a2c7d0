"""Reading a file with a label and a chunk for each volume."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mvpa_nest.io.cells import MOST_TITLE_ROWS, cells_below, name_key
from mvpa_nest.io.column_reader import ColumnReader
from mvpa_nest.io.delimited import Row, Text
from mvpa_nest.io.numbers import is_number
from mvpa_nest.io.spelling import find_slips, slip_error
from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.collector import collector_paused
from mvpa_nest.utils.errors import listing
from mvpa_nest.utils.values import as_values

HEADINGS = {
    "targets": {"target", "label", "condition", "cond", "class", "category", "trialtype", "stimulus"},
    "chunks": {"chunk", "run", "session"},
}


class FileColumn(np.ndarray):
    """Values that know their file, so that a wrong count can name it.

    PyMVPA's columns are lists, so `+` joins a column to another or to a list, and `*` repeats one of text. Anything
    made from a column, such as a slice or a dataset's attribute, does ordinary arithmetic.
    """

    path = "the list given"

    @staticmethod
    def _joined(*parts: Any) -> Any:
        if not all(isinstance(part, list) or _is_whole_column(part) for part in parts):
            return None
        column = np.concatenate([as_values(part) for part in parts if len(part)]).view(FileColumn)
        column.path = FileColumn.path
        return column

    def __add__(self, other: Any) -> Any:
        joined = self._joined(self, other)
        return super().__add__(other) if joined is None else joined

    def __radd__(self, other: Any) -> Any:
        joined = self._joined(other, self)
        return super().__radd__(other) if joined is None else joined

    def __iadd__(self, other: Any) -> Any:
        joined = self._joined(self, other)
        return super().__iadd__(other) if joined is None else joined

    def __mul__(self, other: Any) -> Any:
        repeats = self.dtype == object and _is_whole_column(self) and isinstance(other, int) and other > 0
        return self._joined(*[self] * other) if repeats else super().__mul__(other)

    __rmul__ = __mul__


def _is_whole_column(values: Any) -> bool:
    return isinstance(values, FileColumn) and "path" in vars(values)


class SampleAttributes(dict[str, Array]):
    """Two columns from a text file: `.targets` and `.chunks`.

    The separator may be spaces, tabs, commas or semicolons. A header, a title, totals and empty lines are passed over.
    Without a header, the label comes first and the run second.

    Parameters
    ----------
    path : path
    literallabels : bool, default=True
        Keep the targets as text. Otherwise they become floats, as the chunks do if they are numbers.
    header : True or list of str, optional
        Name the columns by the file's first row, or by this list.
    """

    @collector_paused()
    def __init__(self, path: Any, literallabels: bool = True, header: bool | Sequence[str] | None = None) -> None:
        text = Text.of(path)
        header_row, headings, start = _layout(text, header)
        cells = cells_below(text, header_row, headings, is_data=lambda row: row.line >= start and not _is_comment(row))
        if not cells.lines:
            raise ValueError(f"{path} has a header, but no labels below it.")

        reader = ColumnReader(cells)
        for position, name in enumerate(cells.names):
            texts = reader.texts(position)
            if not headings[position] and not any(texts):
                continue
            if None in texts:
                raise ValueError(f"Line {cells.lines[texts.index(None)]} of {path} lacks its {name}. Fill it in.")

            are_numbers = [is_number(cell) for cell in cells.written[position].cells]
            is_numeric = {"targets": not literallabels, "chunks": any(are_numbers)}.get(name, all(are_numbers))
            values = reader.numbers(position) if is_numeric else as_values(texts)
            if is_numeric and np.isnan(values).any():
                raise ValueError(
                    f"Line {cells.lines[int(np.isnan(values).argmax())]} of {path} lacks its {name}. Fill it in."
                )
            self[name] = column = values.view(FileColumn)
            column.path = str(path)

        if literallabels and "chunks" in self and "targets" in self:
            labels = list(map(str, self.targets.tolist()))
            for label, usual in find_slips(zip(labels, self.chunks.tolist(), strict=True)).items():
                raise slip_error(label, usual, cells.lines[labels.index(label)], path)

    def __getattr__(self, name: str) -> Array:
        if name not in self:
            raise AttributeError(f"These attributes have no column {name!r}, only {listing(self)}.")
        return self[name]

    @property
    def nrows(self) -> int:
        return len(next(iter(self.values())))

    nsamples = nrows


def _is_comment(row: Row) -> bool:
    return row.text.lstrip(' "').startswith("#") and row.cells[0] != "#N/A"


def _role(heading: str) -> str | None:
    key = name_key(heading)
    return next((role for role, words in HEADINGS.items() if {key, key.removesuffix("s")} & words), None)


def _layout(text: Text, header: Any) -> tuple[Row | None, list[str], int]:
    """The header if there is one, the name of each column, and the first line that may hold labels."""
    rows = [row for row in text.top if not _is_comment(row)]
    wide = [row for row in rows[:MOST_TITLE_ROWS] if sum(map(bool, row.cells)) > 1]
    full = [row for row in wide if row.width == text.width] or rows
    if not rows:
        raise ValueError(f"{text.source} holds no labels.")
    if header is True:
        return full[0], full[0].cells, 0
    if header:
        return None, list(header), 0

    used = sorted({position for row in full for position, cell in enumerate(row.cells) if cell})
    for row in full:
        cells = row.cells
        roles = list(map(_role, cells))
        if set(HEADINGS) <= set(roles):
            # Of `session` and `run`, or `class` and `label`, only the user knows which is meant.
            chosen = [
                role if roles.count(role) == 1 or cell.lower() == role else None
                for role, cell in zip(roles, cells, strict=True)
            ]
            if not set(HEADINGS) <= set(chosen):
                raise ValueError(
                    f"{text.source} has the columns {listing(cells)}. Head the two to use 'targets' and 'chunks'."
                )
            return row, [role or cell for role, cell in zip(chosen, cells, strict=True)], 0
    if len(used) != 2:
        raise ValueError(
            f"{text.source} must have two columns, the label and the run, but line {full[-1].line} holds "
            f"{listing(full[-1].cells)}. If it has more, head those two 'targets' and 'chunks'."
        )

    # A row is a title or a header if it has no number, and nothing that the rows below have.
    pairs = [[(row.cells + [""] * used[1])[position] for position in used] for row in full]
    has_numbers = any(map(is_number, pairs[-1]))
    order = list(HEADINGS)
    header_row = None
    for number, (row, pair) in enumerate(zip(full, pairs, strict=True)):
        roles = list(map(_role, pair))
        recurs = any(pair[0] == later[0] or pair[1] == later[1] for later in pairs[number + 1 :] if later != pair)
        if recurs or any(map(is_number, pair)) or not (has_numbers or any(roles)):
            break
        header_row = row
        if roles[0] == "chunks" or roles[1] == "targets":
            order = ["chunks", "targets"]

    is_named = header_row is not None and any(map(_role, header_row.cells))
    if not is_named and is_number(pairs[-1][0]) and not any(map(str.isdigit, pairs[-1][1])) and pairs[-1][1]:
        raise ValueError(
            f"Line {full[-1].line} of {text.source} holds {listing(pairs[-1])}, but the label must come before the "
            "run. Swap the columns, or head them 'targets' and 'chunks'."
        )

    # A first row that has a label but no run is damaged, and no title.
    labels = {pair[0] for pair in pairs}
    start = next(row.line for row in rows if row in full or row.cells[0] in labels)
    roles_at = dict(zip(used, order, strict=True))
    return header_row, [roles_at.get(position, "") for position in range(used[1] + 1)], start
