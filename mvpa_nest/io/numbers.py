"""Reading numbers as people write them: `1,234.5`, `1.234,5`, `$215000`, `12 %`."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from mvpa_nest.numerics.arrays import Array

SYMBOLS = "$€£¥%"
# Where numbers are expected, these too mean that there is none.
PLACEHOLDERS = {"na", "n/a", "nan", "null", "none", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}

_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"})
_SYMBOL = re.compile(rf" ?([{SYMBOLS}]) ?")
_WRITTEN = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(?:\d*|[1-9]\d{{0,2}}([{other} '])\d{{3}}(?:\1\d{{3}})*)"  # the whole part
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_PADDED = re.compile(r"\x000\d")
# What is no number as it stands, but surely no category either: `12 kg`, `<5`, `(3.5)`.
_QUANTITY = re.compile(r"\W*\d[\d ,']*(?:\.\d+)?\W*(?:[^\W\d]{1,6}[23]?(?:/\w+)?)?")


class Reading(NamedTuple):
    """A cell's value if the decimal mark is a point and if it is a comma; None where it is then no number."""

    by_point: float | None
    by_comma: float | None
    symbol: str = ""

    @property
    def is_number(self) -> bool:
        return self.by_point is not None or self.by_comma is not None

    def value(self, mark: str) -> float | None:
        return self.by_point if mark == "." else self.by_comma


def read_number(cell: str | float) -> Reading:
    if not isinstance(cell, str):
        return Reading(cell, cell)
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_SIGNS)
    symbol = ""
    if (found := _SYMBOL.search(cell)) and not (cell[: found.start()].strip("+-") and cell[found.end() :]):
        symbol, cell = found[1], cell[: found.start()] + cell[found.end() :]
    return Reading(_value(cell, ".", symbol), _value(cell, ",", symbol), symbol)


def _value(text: str, mark: str, symbol: str) -> float | None:
    if not (match := _WRITTEN[mark].fullmatch(text)):
        return None
    value = float((text.replace(match[1], "") if match[1] else text).replace(",", "."))
    return value / 100 if symbol == "%" else value


def plain_numbers(cells: Sequence[Any]) -> Array | None:
    """The values of all cells at once, if they are numbers as programs write them and leave nothing to judge."""
    kinds = set(map(type, cells))
    if kinds == {str}:
        text = "\0" + "\0".join(cells)
        if text.encode().translate(None, b"0123456789.+-eE\0") or _PADDED.search(text):
            return None
        if "." in text and all(read_number(cell).by_comma is not None for cell in cells if "." in cell):
            return None  # every point may group thousands
    elif not kinds or kinds - {int, float}:
        return None
    try:
        values = np.fromiter(map(float, cells), np.float64, len(cells))
    except (ValueError, OverflowError):
        return None
    return values if np.abs(values).max() < 2**53 else None  # longer ones may be codes that floats confuse


def shown_marks(readings: Collection[Reading]) -> list[str]:
    """The decimal marks that some of the cells cannot be read without, the more frequent first."""
    counts = {
        ".": sum(reading.by_comma is None and reading.is_number for reading in readings),
        ",": sum(reading.by_point is None and reading.is_number for reading in readings),
    }
    return sorted((mark for mark in counts if counts[mark]), key=lambda mark: -counts[mark])


def is_quantity(cell: str | float) -> bool:
    return not isinstance(cell, str) or bool(_QUANTITY.fullmatch(unicodedata.normalize("NFKC", cell)))
