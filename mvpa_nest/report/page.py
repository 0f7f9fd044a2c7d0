"""The parts of a report, and how they become one file that needs nothing else."""

import base64
import io
import re
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from mvpa_nest.numerics.collector import importing
from mvpa_nest.plot.style import INK
from mvpa_nest.utils.files import replacing
from mvpa_nest.utils.spreadsheet import print_tsv

LOOK: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "mvpa_nest",  # the same result gives the same file
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "axes.edgecolor": "#6b7683",
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
}
FORMATS = {"svg": (150, {"Date": None}), "pdf": (300, {"CreationDate": None})}  # dots per inch, and metadata
LONGEST_NAME = 80

_written: ContextVar[list["Page"] | None] = ContextVar("written_pages", default=None)
_drawing = threading.Lock()  # matplotlib's settings and fonts are shared between threads


@dataclass(frozen=True)
class Card:
    """A headline number."""

    name: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Picture:
    source: str
    description: str
    title: str = ""
    as_pdf: Callable[[], bytes] | None = field(default=None, compare=False)

    def as_svg(self) -> bytes:
        return base64.b64decode(self.source.partition(",")[2])


@dataclass(frozen=True)
class Table:
    """The first `n_text` columns are text, and the others numbers. A cell may be a `Link`."""

    heads: Sequence[Any]
    rows: Sequence[Sequence[Any]]
    n_text: int = 1
    title: str = ""
    is_folded: bool = False

    def as_tsv(self) -> bytes:
        cells = [[cell.text if isinstance(cell, Link) else cell for cell in row] for row in self.rows]
        text = io.StringIO()
        print_tsv(text, [(head, [row[column] for row in cells]) for column, head in enumerate(self.heads)])
        return text.getvalue().encode()


@dataclass(frozen=True)
class Link:
    text: str
    href: str


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    parts: Sequence[Picture | Table] = ()
    quote: str = ""
    code: str = ""


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    verdict: str
    cards: list[Card]
    sections: list[Section]
    alerts: list[str] = field(default_factory=list)

    def write(self, path: Any) -> Path:
        import jinja2

        path = Path(path).expanduser()
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder. Name the page itself, such as {path / 'report.html'}.")
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("mvpa_nest.report"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        html = environment.get_template("page.html").render(page=self)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_text(html, encoding="utf-8")
        if (pages := _written.get()) is not None:
            pages.append(self)
        return path

    def files(self, with_pdf: bool = False, known_tables: Collection[str] = ()) -> dict[str, bytes]:
        """Each figure as SVG and each table as TSV, by a file name made of its section's title and its own."""
        files = {}
        n_uses: Counter[tuple[str, type]] = Counter()
        for section in self.sections:
            for part in section.parts:
                name = _file_name(section.title, part.title)
                n_uses[name, type(part)] += 1
                if n_uses[name, type(part)] > 1:
                    name += f"_{n_uses[name, type(part)]}"

                if isinstance(part, Picture):
                    files[f"{name}.svg"] = part.as_svg()
                    if with_pdf and part.as_pdf:
                        files[f"{name}.pdf"] = part.as_pdf()
                elif f"{name}.tsv" not in known_tables:
                    files[f"{name}.tsv"] = part.as_tsv()
        return files


@contextmanager
def written_pages() -> Iterator[list[Page]]:
    """Gather the pages that are written inside this block, whatever kind of result writes them."""
    pages: list[Page] = []
    token = _written.set(pages)
    try:
        yield pages
    finally:
        _written.reset(token)


def picture(draw: Callable[..., Any], size: tuple[float, float], description: str, title: str = "") -> Picture:
    """Call `draw(ax=...)` on axes of this size in inches, away from pyplot and from the user's own style."""
    svg = _render(draw, size, "svg")
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    return Picture(source, description, title, partial(_render, draw, size, "pdf"))


def _render(draw: Callable[..., Any], size: tuple[float, float], kind: str) -> bytes:
    with importing():
        import matplotlib
        from matplotlib.figure import Figure

    dpi, metadata = FORMATS[kind]
    with _drawing, matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(LOOK)
        if kind == "svg":  # the browser sets the text, in its own fonts
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, file = Figure(figsize=size), io.BytesIO()
        draw(ax=figure.add_axes((0, 0, 1, 1)))
        box = figure.get_tightbbox().padded(0.1)  # bbox_inches="tight" would draw everything twice
        figure.savefig(file, format=kind, bbox_inches=box, dpi=dpi, metadata=metadata)
    return file.getvalue()


def _file_name(*titles: str) -> str:
    """Titles may hold a user's labels, so only letters and digits are kept."""
    wording = re.sub(r"\(.*?\)", "", " ".join(dict.fromkeys(titles))).lower()
    return "-".join(re.findall("[a-z0-9]+", wording))[:LONGEST_NAME].strip("-") or "part"
