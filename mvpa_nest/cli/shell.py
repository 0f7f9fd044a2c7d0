"""How every command meets the shell: lists of values, notes on stderr, one-line errors and Ctrl-C."""

import logging
import os
import re
import shlex
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import click

from mvpa_nest.numerics.collector import importing

INTERRUPTED = 130
INPUT_KINDS = ("images", "BIDS", "tables")

# The library's messages give their remedies as keyword arguments.
KEYWORD = re.compile(
    r"\b[A-Zk]\w+\([^()]*\)|"  # a model with its parameters, which stays as it is
    r"\w+=-?[\d.]+ \(--|"  # as does a keyword that is followed by its option
    r"(?<![^ (])(attributes|betas|categorical|chunks|classes|conditions|confounds|correction|decimal|derivatives"
    r"|detrend|drop|drop_nonfinite|jobs|keep|lag|mask|mask_labels|missing|mask_threshold|out|overwrite|radius|radius_mm"
    r"|regression|resample|run|samples|session|sheet|space|subject|surface|target|targets|task|tr|zscore"
    r"|atlas|between_subjects|folds|hold_out|permutations|test|train|where"
    r"|center|high_pass|noise_model|onset_shift"
    r"|drop_unlabelled|insecure|scheduler|tls"
    r"|delays|alternative|chance|contrast|covariates|effect|minus|participants"
    r"|(?:entities|row|time)(?==[ ,]))"  # with a value, these are Python's and have no like option
    r"""=(\[[^\]]*\]|'[^']*'|"[^"]*"|-?\w+(?:\.\d+)?|)"""
)
OPTION_NAMES = {"conditions": "classes", "targets": "target"}
OPPOSITES = {
    "center": "--no-center",
    "regression": "--classification",
    "detrend": "--no-detrend",
    "zscore": "--no-zscore",
}


class Command(click.Command):
    """Lets an option take several values, as in `--classes face house`, and keeps the command line as typed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["command"] = shlex.join(["mvpa-nest", str(self.name), *args])
        list_options = {name for param in self.params if param.multiple for name in param.opts}

        spelled_out: list[str] = []
        option = ""
        for arg in args:
            if arg.startswith("--") or arg == "-h":
                option = arg.partition("=")[0]
            elif option in list_options and spelled_out[-1] != option:
                spelled_out.append(option)
            spelled_out.append(arg)

        self._check_repeats(args)
        return super().parse_args(ctx, spelled_out)

    def _check_repeats(self, args: list[str]) -> None:
        """click keeps the last value in silence. That may override a setting, but it would drop a file or column."""
        names = [arg.partition("=")[0] for arg in args]
        for param in self.params:
            spellings = [*param.opts, *param.secondary_opts]
            n_times = sum(name in spellings for name in names)
            if n_times < 2 or param.multiple or not isinstance(param, click.Option):
                continue
            names_data = param.type is click.STRING or isinstance(param.type, click.Path)
            if names_data and param.name != "out":
                raise click.UsageError(f"{spellings[0]} takes one value, but is given {n_times} times. Keep one.")
            note(f"Warning: {'/'.join(spellings)} is given {n_times} times, and only the last counts.")

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """An option whose help starts with a kind of input, as in "BIDS: ...", is listed under that."""
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        for names, text in filter(None, (option.get_help_record(ctx) for option in options)):
            kind, _, rest = text.partition(": ")
            if kind in INPUT_KINDS:
                sections.setdefault(f"For {kind}", []).append((names, rest))
            else:
                sections["Options"].append((names, text))

        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


class Program(click.Group):
    command_class = Command

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt as stop:
            what_is_saved = getattr(stop, "__notes__", [])
            note(" ".join(["\nStopped.", *what_is_saved]))
            ctx.exit(INTERRUPTED)
        except click.UsageError as error:
            error.ctx = None  # without it, click prints the message alone
            raise


class NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(in_terms_of_options(record.getMessage()))


@contextmanager
def library() -> Iterator[Any]:
    """Yield `mvpa_nest.study`. Inside the block its notes, progress and warnings go to stderr, and an error is a line.

    It is imported only here, so that `--help` is instant.
    """
    with importing():
        from mvpa_nest import study
        from mvpa_nest.parallel.progress import logged_progress
        from mvpa_nest.study.messages import DEBUG, log, one_line

    handler = NoteHandler()
    earlier_level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with logged_progress(), warnings.catch_warnings():
            warnings.showwarning = partial(_show_warning, set())
            yield study
    except (click.ClickException, BrokenPipeError):
        raise
    except Exception as error:
        if os.environ.get(DEBUG):
            raise
        raise click.ClickException(in_terms_of_options(one_line(error))) from None
    finally:
        log.removeHandler(handler)
        log.setLevel(earlier_level)


def _show_warning(shown: set[Any], message: Any, category: type[Warning], *where: Any) -> None:
    """Each once. scikit-learn repeats its own in every fold, with other numbers."""
    text = " ".join(str(message).split())
    key = (category, *where[:2]) if category.__module__.startswith("sklearn") else text
    if key not in shown:
        shown.add(key)
        note(f"Warning: {text}")


def in_terms_of_options(text: str) -> str:
    """Reword `drop=['age']` as `--drop 'age'`."""
    text = re.sub(r"call ds\.declare\((\w+)=None\)", r"add --\1 none", text)
    return KEYWORD.sub(_as_option, text)


def _as_option(match: re.Match[str]) -> str:
    keyword, value = match.groups()
    if keyword is None:
        return match[0]
    option = "--" + OPTION_NAMES.get(keyword, keyword).replace("_", "-")
    if value in ("", "True"):
        return option
    if value == "None":
        return f"no {option}"
    if value == "False":
        return OPPOSITES.get(keyword, f"{option} none")
    values = value.removeprefix("[").removesuffix("]").replace("', '", "' '")
    return f"{option} {values}"


def note(text: str) -> None:
    """Tell the user what is going on. Only results go to stdout."""
    click.echo(text, err=True)


def command_line() -> str:
    return str(click.get_current_context().meta["command"])
