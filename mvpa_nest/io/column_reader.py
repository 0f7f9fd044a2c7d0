"""Giving a table's cells their meaning: numbers, dates, categories or nothing."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from mvpa_nest.io.cells import MISSING, Cells, Written, cells_below
from mvpa_nest.io.delimited import Text
from mvpa_nest.io.numbers import (
    CellError,
    Number,
    is_date,
    is_number,
    read_dates,
    read_number,
    read_numbers,
    shown_marks,
)
from mvpa_nest.io.spelling import spelling_key
from mvpa_nest.numerics.arrays import Array
from mvpa_nest.utils.values import as_text

# More distinct numbers than this are measurements, and no longer the names of categories.
MOST_NUMBERED_CATEGORIES = 10
# Where numbers are expected, these too mean that there is none.
PLACEHOLDERS = {"na", "n/a", "nan", "null", "none", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
# What is no number as it stands, but surely no category either: `12 kg`, `<5`, `(3.5)`.
QUANTITY = re.compile(r"\W*\d[\d ,']*(?:\.\d+)?\W*(?:[^\W\d]{1,6}[23]?(?:/\w+)?)?")


class ColumnReader:
    """Reads the columns of one table, which share their decimal mark and their signs for a missing cell."""

    def __init__(self, cells: Cells, missing: Collection[str] = MISSING, decimal: str | None = None) -> None:
        self.cells = cells
        self.decimal = decimal
        self._missing = set(missing)
        self._missing_numbers = [value for sign in missing if (value := read_number(sign).by_mark.get(".")) is not None]
        self._parsed: dict[int, dict[Any, Number]] = {}
        self._texts: dict[int, Written] = {}

    def distinct_texts(self, position: int) -> Written:
        """The column's distinct cells as text, with None for those that are missing."""
        if position not in self._texts:
            cells, codes = self.cells.distinct(position)
            texts = cells if self.cells.separator else map(as_text, cells)  # only a frame has numbers among them
            self._texts[position] = Written([None if text in self._missing else text for text in texts], codes)
        return self._texts[position]

    def texts(self, position: int) -> list[str | None]:
        """The column as text, with None for a missing cell."""
        return self.distinct_texts(position).tolist()

    def counts(self, position: int) -> Counter[str]:
        """How often each text occurs."""
        texts, codes = self.distinct_texts(position)
        counts: Counter[str] = Counter()
        for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
            if text:
                counts[text] += count
        return counts

    def _present(self, position: int) -> Iterator[Any]:
        """The distinct cells of a written column, but for those that mean that there is no number."""
        cells = self.cells.written[position].cells if position in self.cells.written else ()
        return (cell for cell in cells if cell not in self._missing and str(cell).lower() not in PLACEHOLDERS)

    def _numbers(self, position: int) -> dict[Any, Number]:
        if position not in self._parsed:
            self._parsed[position] = {cell: read_number(cell) for cell in self._present(position)}
        return self._parsed[position]

    def stray_texts(self, position: int) -> list[str]:
        return [cell for cell, number in self._numbers(position).items() if not number.by_mark]

    def has_stray_text(self, position: int) -> bool:
        return not all(map(is_number, self._present(position)))

    def has_padded_codes(self, position: int) -> bool:
        return any(re.fullmatch(r"0\d+", str(cell)) for cell in self._numbers(position))

    def is_dated(self, position: int) -> bool:
        return position in self.cells.written and 2 * sum(map(is_date, self._numbers(position))) > len(
            self._numbers(position)
        )

    def is_numeric(self, position: int) -> bool:
        """Whether the column is meant to hold numbers: most of its cells do, or most of its distinct ones."""
        if position not in self.cells.written:
            return True
        parsed = self._numbers(position)
        digits = [cell for cell in parsed if str(cell).isdecimal()]
        if len(set(map(float, digits))) < len(digits):
            return False  # 01 and 1 are two labels

        numbers = [cell for cell, number in parsed.items() if number.by_mark]
        quantities = numbers + [cell for cell in self.stray_texts(position) if QUANTITY.fullmatch(cell)]
        if len(quantities) > MOST_NUMBERED_CATEGORIES:
            numbers = quantities
        if len(numbers) in (0, len(parsed)):
            return bool(numbers)
        cells, codes = self.cells.written[position]
        counts = dict(zip(cells, np.bincount(codes).tolist(), strict=True))
        share = sum(counts[cell] for cell in numbers) / max(sum(counts[cell] for cell in parsed), 1)
        return share >= 0.5 or 2 * len(numbers) > len(parsed)

    def numbers(self, position: int, advice: str = "", mark_advice: str = "", may_be_dates: bool = False) -> Array:
        """The column as floats, with NaN for a missing cell. The advice ends the message about a bad cell."""
        if position not in self.cells.written:
            values = self.cells.values[position]
        else:
            cells, codes = self.cells.written[position]
            parsed = self._numbers(position)
            is_dated = may_be_dates and self.is_dated(position)
            try:
                if is_dated:
                    known = read_dates(parsed)
                else:
                    known = read_numbers(parsed, self.decimal, self._marks, self.cells.separator)
            except CellError as error:
                row = int(np.argmax(codes == cells.index(error.cell)))
                raise ValueError(
                    f"The column {self.cells.names[position]!r} holds {'dates or times' if is_dated else 'numbers'}, "
                    f"but {self.cells.where(row)} has {error}. "
                    f"Write it like {'2024-01-31 or 13:05:00' if is_dated else '1234.5'}"
                    f"{mark_advice if error.is_about_mark else advice}.{self.cells.units_hint(row)}"
                ) from None
            values = np.array([known.get(cell, np.nan) for cell in cells], dtype=np.float64)[codes]

        for sign in self._missing_numbers:
            if (is_sign := values == sign).any():
                values = np.where(is_sign, np.nan, values)
        return values

    @cached_property
    def _marks(self) -> set[str]:
        numeric = filter(self.is_numeric, self.cells.written)
        return {*self.cells.marks}.union(*(shown_marks(self._numbers(position).values()) for position in numeric))

    def require_one_spelling(self, position: int) -> None:
        """`Male` beside `male` may be a slip, but `Aa` beside `AA` is none, and only the user knows."""
        first: dict[str, str] = {}
        name = self.cells.names[position]
        for text, _ in self.counts(position).most_common():
            if (other := first.setdefault(spelling_key(text), text)) != text:
                row = self.texts(position).index(text)
                raise ValueError(
                    f"The column {name!r} has {other!r}, but {self.cells.where(row)} has {text!r}. "
                    f"Spell them alike, or pass categorical=[{name!r}] if they are different categories."
                )


def read_frame(path: Any) -> Any:
    """A header and a row for each volume, empty ones too, as a pandas frame of floats and text."""
    import pandas as pd

    text = Text.of(path)
    header = next(row for row in text.top if row.width >= text.width)
    reader = ColumnReader(cells_below(text, header, header.cells, as_text=(), with_empty_rows=True))
    columns = {}
    for name in reader.cells.names:
        position = reader.cells.find(name)
        columns[name] = reader.numbers(position) if reader.is_numeric(position) else reader.texts(position)
    return pd.DataFrame(columns)
