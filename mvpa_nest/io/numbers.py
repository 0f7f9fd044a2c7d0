"""Numbers and dates as people write them: `1,234.5`, `1.234,5`, `$215000`, `12 %`, `31 Jan 2024`."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np

from mvpa_nest.numerics.arrays import Array

_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"})
_SYMBOL = re.compile(r" ?([$€£¥%]) ?")
_WRITTEN = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(?:\d*|[1-9]\d{{0,2}}([{other} '])\d{{3}}(?:\1\d{{3}})*)"  # the whole part
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_NAME = rf"{_MONTH}[a-z]*\.?"
_ENDING = r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"  # without a day, `Marker 2021` must not pass
_YEAR = r"(?:19|20)\d\d"
_DATE = re.compile(
    r"(?:[a-z]+day,? )?(?:\d{4}([-/.])\d\d?\1\d\d?"
    r"|(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)\d{4}"
    rf"|\d\d?\.?[- ]?{_NAME}[- ]?\d{{4}}|{_NAME} \d\d?,? \d{{4}}"
    rf"|{_YEAR}[-/](?:0\d|1[012])|(?:(?:0?\d|1[012])/|{_MONTH}{_ENDING}[- ]){_YEAR}"
    rf"|(?P<short>\d\d?(?P<again>[-/.])\d\d?(?P=again)\d\d|(?:\d\d?[- ]?)?{_MONTH}{_ENDING}[- ]?\d\d|\d\d?-{_MONTH}))"
    r"(?:[ T:]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_TIME = re.compile(r"(?:(\d+) days?,? )?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?)|[\d:.,]* ?(?:[ap]m)?)", re.IGNORECASE)

# What questionnaires and statistics packages write for "no answer": 77, 888, 9999, 9998, 999.9 and their like.
_CODES = [
    code
    for nines in (10**length - 1 for length in range(2, 8))
    for code in (
        nines // 9 * 7,
        nines // 9 * 8,
        *range(nines - 3, nines + 1),
        float(f"{nines}.9"),
        float(f"{nines}.99"),
    )
]
MISSING_CODES = frozenset([-7, -8, -9, *_CODES, *(-code for code in _CODES)])


class CellError(ValueError):
    """A cell that cannot be read. Whoever knows its place words the message."""

    def __init__(self, cell: Any, cause: str, is_about_mark: bool = False) -> None:
        super().__init__(f"{cell!r}, {cause}")
        self.cell = cell
        self.is_about_mark = is_about_mark


class Number(NamedTuple):
    """A cell's value for each decimal mark with which it is a number, and its currency or percent sign."""

    by_mark: dict[str, float]
    symbol: str = ""


def read_number(cell: str | float) -> Number:
    if not isinstance(cell, str):
        return Number(dict.fromkeys(".,", cell))
    if cell[:1].isalpha():
        return Number({})
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_SIGNS)

    symbol = ""
    found = _SYMBOL.search(cell)
    if found and not (cell[: found.start()].strip("+-") and cell[found.end() :]):
        symbol = found[1]
        cell = cell[: found.start()] + cell[found.end() :]

    by_mark = {}
    for mark, pattern in _WRITTEN.items():
        if match := pattern.fullmatch(cell):
            digits = cell.replace(match[1], "") if match[1] else cell
            by_mark[mark] = float(digits.replace(",", ".")) / (100 if symbol == "%" else 1)
    return Number(by_mark, symbol)


def is_number(cell: str | float) -> bool:
    return bool(read_number(cell).by_mark)


def shown_marks(numbers: Iterable[Number]) -> list[str]:
    """The decimal marks that some of the numbers cannot be read without, the more frequent first."""
    marks = [mark for number in numbers if len(number.by_mark) == 1 for mark in number.by_mark]
    return sorted(sorted(set(marks)), key=marks.count, reverse=True)


def read_numbers(
    numbers: dict[Any, Number], decimal: str | None = None, marks_nearby: Collection[str] = (), separator: str = ""
) -> dict[Any, float]:
    """The value of each cell of a column. Its own cells settle the decimal mark, or else those of the other columns."""
    marks = {decimal} if decimal else set(shown_marks(numbers.values())[:1])
    doubtful = next((cell for cell, number in numbers.items() if len(set(number.by_mark.values())) > 1), None)
    if doubtful is not None and not marks:
        marks = set(marks_nearby)
        with_points = np.array([number.by_mark.get(".", np.nan) for number in numbers.values()])
        # Beside semicolons, a point is as likely to group thousands.
        if "." in doubtful and separator != ";" and not may_be_thousands(with_points):
            marks.add(".")
        if len(marks) != 1:
            by_point, by_comma = numbers[doubtful].by_mark.values()
            raise CellError(doubtful, f"whose decimal mark is in doubt: it may be {by_point:g} or {by_comma:g}", True)

    (mark,) = marks or "."
    symbol = next((number.symbol for number in numbers.values() if number.by_mark), "")
    for cell, number in numbers.items():
        if mark not in number.by_mark or number.symbol != symbol or abs(number.by_mark[mark]) == np.inf:
            raise CellError(cell, "which is no number like the others")
    return {cell: number.by_mark[mark] for cell, number in numbers.items()}


def may_be_thousands(values: Array) -> bool:
    """Whether whole numbers tower over the fractions, as 966 does over a 1.150 that stands for 1150."""
    if not (np.floor(values) < values).any():
        return False
    sizes = np.abs(values[np.isfinite(values)])
    is_whole = sizes == np.floor(sizes)
    return sizes[is_whole].max(initial=0) >= max(100, 10 * np.median(sizes[~is_whole]))


def as_numbers(labels: Array) -> Array | None:
    """Labels as floats, if all of them are numbers."""
    cells = labels.tolist()
    values = {cell: float(cell) for cell in ("nan", "inf", "-inf")}  # what floats were before they became labels
    try:
        numbers = {cell: read_number(cell) for cell in dict.fromkeys(cells) if cell not in values}
        if not all(number.by_mark for number in numbers.values()):
            return None
        values |= read_numbers(numbers)
    except CellError as error:
        raise ValueError(f"The targets have {error}. Write them like 1234.5, or pass regression=False.") from None
    return np.array([values[cell] for cell in cells], dtype=np.float64)


def is_date(cell: str | float) -> bool:
    return isinstance(cell, str) and bool(_DATE.fullmatch(cell) or _TIME.fullmatch(cell))


def _seconds(cell: Any) -> float:
    match = _TIME.fullmatch(str(cell))
    if not match or match[4] is None:
        raise CellError(cell, "which leaves open what its hours, minutes and seconds are")
    return float(np.dot([float(part) for part in match.groups("0")], [86400, 3600, 60, 1]))


def read_dates(cells: Collection[Any]) -> dict[Any, float]:
    """Dates as days since 1970, and times as seconds. Some day above 12 must show whether days or months come first."""
    import pandas as pd

    if not any(_DATE.fullmatch(str(cell)) for cell in cells):
        return {cell: _seconds(cell) for cell in cells}

    orders = {}  # an example for each answer to "does the day come first?"
    doubtful = []
    for cell in cells:
        match = _DATE.fullmatch(str(cell))
        if not match or match["short"]:
            raise CellError(cell, "whose year is in doubt" if match else "which is no date")
        if match["first"] and int(match["first"]) != int(match["second"]):
            if match["mark"] == "." or int(match["first"]) > 12:
                orders[True] = cell
            elif int(match["second"]) > 12:
                orders[False] = cell
            else:
                doubtful.append(cell)
    if len(orders) > 1 or (doubtful and not orders):
        raise CellError([*doubtful, *orders.values()][0], "whose day and month may be either way round")

    # With `dayfirst`, pandas would also swap the day and month that follow a year.
    days: dict[Any, float] = {}
    for is_year_first in (True, False):
        dates = [cell for cell in cells if cell[:4].isdecimal() == is_year_first]
        is_day_first = True in orders and not is_year_first
        times = pd.to_datetime(dates, format="mixed", dayfirst=is_day_first, utc=True, errors="coerce")
        is_real = (times.year > 1700) & (times.year < 2200)  # databases write 9999-12-31 for "never"
        if not is_real.all():
            raise CellError(dates[is_real.argmin()], "which cannot be read as a date between 1700 and 2200")
        days.update(zip(dates, (times - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1), strict=True))
    return days


def missing_codes(values: Array) -> list[float]:
    """The values such as -9999 that lie too far from the others to be measurements."""
    # The first few numbers mostly show that the extremes are near.
    first = [value for value in values[:20].tolist() if value == value and value not in MISSING_CODES]
    if first and not _is_any_far([np.fmin.reduce(values), np.fmax.reduce(values)], min(first), max(first)):
        return []

    is_code = np.isin(values, list(MISSING_CODES))
    others = values[~is_code & ~np.isnan(values)]
    if len(others) < 5:
        return []

    low, high = others.min(), others.max()
    codes = [code for code in np.unique(values[is_code]).tolist() if not low <= code <= high]
    if not _is_any_far(codes, low, high):
        return []
    return [int(code) if code % 1 == 0 else code for code in codes]  # one that is far betrays the nearer ones


def _is_any_far(codes: list[float], low: float, high: float) -> bool:
    reach = 2 * max(high - low, 5)
    return any(code < 0 <= low or not low - reach <= code <= high + reach for code in codes)
