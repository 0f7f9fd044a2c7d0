"""From a text file to its rows, and from rows to an array by pandas' parser. No step holds the whole text.

pandas would pad a short row and follow a stray quotation mark across rows, and it knows no line numbers. So the cells
of each line are counted first, a block of lines at a time.
"""

import csv
import gzip
import io
import re
import warnings
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, count, islice, tee
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mvpa_nest.numerics.arrays import Array
from mvpa_nest.utils.files import existing_file

LARGEST_TEXT = 2 * 2**30
# In order of preference: a comma may also be a decimal mark, and a space part of a label.
SEPARATORS = ("\t", ";", ",", "|", " ")
TOP_ROWS = 200
TOP_CHARACTERS = 2**16
CHARACTERS_PER_BLOCK = 250_000
MANY_COLUMNS = 100
VERY_MANY_COLUMNS = 16_000
ROWS_PER_WIDE_CHUNK = 50
NEWLINE, QUOTE = b'\n"'

Item = TypeVar("Item")


class Row(NamedTuple):
    """A row, or a stretch of `n_rows` lines that are a row each."""

    line: int
    text: str
    separator: str
    width: int  # 0 if its quotation marks leave that in doubt
    n_rows: int = 1

    @classmethod
    def of(cls, line: int, cells: list[str], separator: str) -> "Row":
        text = io.StringIO()
        csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow(cells)
        return cls(line, text.getvalue(), separator, len(cells))

    @property
    def cells(self) -> list[str]:
        try:
            cells = next(csv.reader([self.text], delimiter=self.separator, skipinitialspace=True))
        except csv.Error:  # a cell past the module's limit
            cells = self.text.split(self.separator)
        return list(map(str.strip, cells))

    def singly(self) -> Iterable["Row"]:
        if self.n_rows == 1:
            return [self]
        return (Row(line, text, self.separator, self.width) for line, text in enumerate(_lines([self.text]), self.line))

    def last_apart(self) -> list["Row"]:
        if self.n_rows == 1:
            return [self]
        cut = self.text.rindex("\n", 0, -1) + 1
        last = Row(self.line + self.n_rows - 1, self.text[cut:], self.separator, self.width)
        return [self._replace(text=self.text[:cut], n_rows=self.n_rows - 1), last]


class Text:
    """Rows that can be read again and again. The `top` ones settle the header.

    `rows()` gives those that hold anything, and `rows(with_empty=True)` also those of bare separators. With
    `header=`, the rows below it that have its width and need no closer look may come in stretches.
    """

    def __init__(self, source: str, separator: str, rows: Callable[..., Iterable[Row]]) -> None:
        self.source = source
        self.separator = separator
        self.rows = rows

        self.top = _top(rows(), lambda row: len(row.text))
        if not self.top:
            raise ValueError(f"{source} is empty.")
        self.width = _usual_width(self.top)[0]

    @classmethod
    def of(cls, path: Any) -> "Text":
        separator = _separator("".join(_top(filter(str.strip, read_lines(path)), len)))
        return cls(str(path), separator, lambda **options: _rows(_read_blocks(path), separator, **options))


def read_lines(path: Any) -> Iterator[str]:
    """The lines of a UTF-8 file, which is gzipped if its name says so."""
    return _lines(_read_blocks(path))


def _read_blocks(path: Any) -> Iterator[str]:
    """Blocks of whole lines. The first is short, for those who want only the top."""
    path = existing_file(path)
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    size = 0
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            is_too_large = path.stat().st_size > LARGEST_TEXT
            while block := file.read(CHARACTERS_PER_BLOCK if size else TOP_CHARACTERS):
                block += file.readline(LARGEST_TEXT + 1)
                size += len(block)
                if is_too_large or size > LARGEST_TEXT:
                    raise ValueError(f"{path} holds more than 2 GiB, which is the limit for a text file.")
                if "\0" in block:
                    raise UnicodeError
                yield block if block.endswith("\n") else block + "\n"
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8, or as 'CSV UTF-8' in Excel.") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is cut off or damaged ({error}). Copy or download it again.") from None


def _lines(blocks: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(map(io.StringIO, blocks))


def _top(items: Iterable[Item], length: Callable[[Item], int]) -> list[Item]:
    top = []
    n_characters = 0
    for item in islice(items, TOP_ROWS):
        top.append(item)
        n_characters += length(item)
        if len(top) > 3 and n_characters > TOP_CHARACTERS:
            break
    return top


def _separator(top: str) -> str:
    """The first that gives the largest share of the rows one width."""
    best, best_share = SEPARATORS[0], 0.0
    for mark in SEPARATORS:
        if best_share < 1 and (mark in top or mark == " "):  # any kind of space counts
            share = _usual_width(_rows(iter([top]), mark))[1]
            if share > best_share:
                best, best_share = mark, share
    return best


def parse_rows(
    rows: Callable[[], Iterator[Row]], as_text: set[int], missing: Collection[str], decimal: str, is_padded: bool
) -> tuple[Array, dict[int, list[str]], Sequence[int]]:
    """Parse rows of one width. The columns `as_text` stay text, and so does any with a cell that is no plain number.

    `is_padded` says that spaces follow the separators. Passing over them costs pandas a quarter more time.

    Returns
    -------
    values : ndarray of shape (n_columns, n_rows)
        Numbers, with NaN for `missing`. In a column of text, positions among its distinct cells.
    distinct : dict of column: list of str
        In the order in which they appear.
    lines : sequence of int
    """
    import pandas as pd

    remaining = rows()
    first = next(remaining, None)
    if first is None:
        return np.empty((0, 0)), {position: [] for position in as_text}, []

    stream = _Stream(chain([first], remaining))
    options = {"sep": first.separator, "decimal": decimal, "skipinitialspace": is_padded}
    distinct: dict[int, Any] = {}
    chunks = []
    irregular: set[int] = set()
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):  # such columns are read again
        for frame in _frames(stream, first.width, as_text, list(missing), distinct, **options):
            dtypes = frame.dtypes.tolist()
            irregular.update(position for position, dtype in enumerate(dtypes) if dtype.kind not in "iuf")
            if not irregular:
                chunks.append(frame.to_numpy(np.float64).T)
            del frame

    if irregular:
        chunks.clear()
        return parse_rows(rows, as_text | irregular, missing, decimal, is_padded)
    values = np.concatenate(chunks, axis=1) if len(chunks) > 1 else chunks[0]
    return values, {position: list(cells) for position, cells in distinct.items()}, stream.lines


def _frames(
    stream: "_Stream", width: int, as_text: set[int], missing: list[str], distinct: dict[int, Any], **options: Any
) -> Iterator[Any]:
    """The rows as one or more frames, with codes for text. `distinct` gets the cells that the codes stand for."""
    import pandas as pd

    parse = partial(pd.read_csv, stream, header=None, skip_blank_lines=False, keep_default_na=False, **options)

    # A type and signs for each column cost time with each column, and converters with each cell of text.
    # Files in which all is text, such as events, are short.
    if len(as_text) < width <= MANY_COLUMNS:
        signs = {position: missing for position in range(width) if position not in as_text}
        frame = parse(dtype=dict.fromkeys(as_text, object), na_values=signs)
        for position in as_text:
            frame[position], distinct[position] = pd.factorize(frame[position].to_numpy())
        yield frame
        return

    distinct.update({position: defaultdict(count().__next__) for position in as_text})
    converters = {position: codes.__getitem__ for position, codes in distinct.items()}
    if width <= VERY_MANY_COLUMNS:
        yield parse(converters=converters, na_values=missing)
    else:  # left to itself, pandas keeps an array for every few cells, which triples the table's size
        yield from parse(converters=converters, na_values=missing, chunksize=ROWS_PER_WIDE_CHUNK, low_memory=False)


class _Stream(io.TextIOBase):
    """Rows as a file for pandas. It notes the lines that they came from."""

    def __init__(self, rows: Iterator[Row]) -> None:
        self._rows = rows
        self._unread = ""
        self._stretches: list[range] = []

    def read(self, size: Any = None) -> str:
        if not self._unread and (row := next(self._rows, None)):
            self._stretches.append(range(row.line, row.line + row.n_rows))
            # After a space, pandas may take a quotation mark for an ordinary character.
            is_padded = row.n_rows == 1 and ' "' in row.text and re.search(rf'(^|[{row.separator}]) +"', row.text)
            self._unread = Row.of(row.line, row.cells, row.separator).text if is_padded else row.text
        text, self._unread = self._unread[:size], self._unread[size:]
        return text

    @property
    def lines(self) -> Sequence[int]:
        whole = range(self._stretches[0].start, self._stretches[-1].stop)
        return whole if len(whole) == sum(map(len, self._stretches)) else list(chain.from_iterable(self._stretches))


def _rows(blocks: Iterator[str], separator: str, with_empty: bool = False, header: Row | None = None) -> Iterator[Row]:
    """See `Text`."""
    if separator == " ":
        blocks = ("".join(" ".join(line.split()) + "\n" for line in _lines([block])) for block in blocks)
    nothing = " \n" if with_empty else f'{separator} \t"\n'
    ahead: list[str] = []  # the blocks that a quotation mark led into

    def lines_ahead() -> Iterator[str]:
        yield from _lines(ahead)
        for block in blocks:
            ahead.append(block)
            yield from _lines([block])

    first_line = 1
    index = 0  # of the block's first line that belongs to no row yet
    while block := ahead.pop(0) if ahead else next(blocks, ""):
        characters = np.frombuffer(block.encode("ascii", "replace"), np.uint8)
        bounds = np.concatenate([[0], np.flatnonzero(characters == NEWLINE) + 1])
        widths = _widths(characters, bounds, separator, has_quotes='"' in block)
        n_lines = len(widths)

        single: Iterable[int] = range(n_lines)
        if header is not None:
            is_plain = (widths == header.width) & ~_may_be_void(characters, bounds, nothing, header.text)
            is_plain[: max(header.line + 1 - first_line, 0)] = False
            single = np.flatnonzero(~is_plain).tolist()

        # Each single line ends the stretch of plain lines before it, unless a quoted cell has taken it in.
        for stop in chain(single, [n_lines]):
            if index < stop:
                stretch = block[bounds[index] : bounds[stop]]
                yield Row(first_line + index, stretch, separator, widths.item(index), stop - index)
                index = stop
            if index > stop or stop == n_lines:
                continue

            index += 1
            row = Row(first_line + stop, block[bounds[stop] : bounds[index]], separator, widths.item(stop))
            if not row.text.lstrip(nothing):
                continue
            if not row.width:
                further = (block[bounds[later] : bounds[later + 1]] for later in range(index, n_lines))
                row, n_further_lines = _quoted_row(row.line, row.text, chain(further, lines_ahead()), separator)
                index += n_further_lines
            yield row

        first_line += n_lines
        index -= n_lines


def _widths(characters: Array, bounds: Array, separator: str, has_quotes: bool) -> Array:
    """The number of cells in each line, or 0 if its quotation marks do anything but enclose whole cells."""
    is_separator = (characters == ord(separator)).view(np.uint8)
    count_type = np.min_scalar_type(np.diff(bounds).max(initial=0))  # short numbers are added several times as fast
    widths = np.add.reduceat(is_separator, bounds[:-1], dtype=count_type).astype(np.intp) + 1
    if not has_quotes:
        return widths

    quotes = np.flatnonzero(characters == QUOTE)
    n_quotes = np.diff(quotes.searchsorted(bounds))
    is_paired = n_quotes % 2 == 0
    quotes = quotes[is_paired.repeat(n_quotes)]
    opening, closing = quotes[::2], quotes[1::2]

    n_enclosed = np.add.reduceat(is_separator, quotes, dtype=count_type)[::2]
    enclosing = np.flatnonzero(n_enclosed)
    np.subtract.at(widths, bounds.searchsorted(opening[enclosing], "right") - 1, n_enclosed[enclosing])

    is_edge = _among(f'{separator}"\n')  # within a cell, marks are doubled
    strays = opening[~(is_edge.take(characters[opening - 1]) & is_edge.take(characters[closing + 1]))]
    widths[bounds.searchsorted(strays, "right") - 1] = 0
    return widths * is_paired


def _may_be_void(characters: Array, bounds: Array, nothing: str, header: str) -> Array:
    """Whether each line, by a few of its characters, may hold `nothing` or repeat the header."""
    first = characters[bounds[:-1]]
    may_be_void = (first == header[:1].encode("ascii", "replace")[0]) & (np.diff(bounds) == len(header))

    is_nothing = _among(nothing)
    doubtful = np.flatnonzero(is_nothing.take(first))
    second = characters.take(bounds[doubtful] + 1, mode="clip")
    last = characters[bounds[doubtful + 1] - 2]
    may_be_void[doubtful] |= (is_nothing.take(second) & is_nothing.take(last)) | (first[doubtful] == NEWLINE)
    return may_be_void


def _among(letters: str) -> Array:
    """For each of the 256 bytes, whether it is one of these."""
    return np.bincount(list(letters.encode()), minlength=256) > 0


def _quoted_row(number: int, line: str, further: Iterator[str], separator: str) -> tuple[Row, int]:
    """Quotation marks that are never closed, or that would swallow a row of tabs, are ordinary characters."""
    padding = re.compile(rf'"(?<=[^"\n{separator}]") +(?=[{separator}\n])')  # spaces after a closing mark
    parts, again = tee(padding.sub('"', part) for part in chain([line], further))
    reader = csv.reader(parts, delimiter=separator, skipinitialspace=True, strict=True)
    with suppress(csv.Error):
        width = len(next(reader))
        taken = list(islice(again, reader.line_num))
        if sum(part.count(separator) + 1 >= width for part in taken) < 2:
            return Row(number, "".join(taken), separator, width), len(taken) - 1
        if separator != "\t":  # text does hold commas, so this may be one cell after all
            return Row(number, line, separator, 0), 0
    return Row.of(number, line.rstrip("\n").split(separator), separator), 0


def _usual_width(rows: Iterable[Row]) -> tuple[int, float]:
    """The most common number of cells above one, and the share of the rows that have it."""
    counts = Counter(row.width for row in rows)
    n_rows, width = max(((n_rows, width) for width, n_rows in counts.items() if width > 1), default=(0, 1))
    return width, n_rows / max(counts.total(), 1)
