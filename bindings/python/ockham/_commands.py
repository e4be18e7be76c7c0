"""A function for each of the program's commands, documented from the library's tables."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeVar, Union

import numpy as np
import pandas as pd

from ._job import Job, Progress, path_text
from ._library import OckhamError, OckhamWarning, c, check, encode, reword
from ._result import Path, Result, load
from ._tables import Option, description, known_options

Watcher = Union[bool, Callable[[Progress], object], None]
Function = TypeVar("Function", bound=Callable[..., object])

# The arguments that come by position, and the program's way to choose what it prints.
_NOT_KEYWORDS = ("command", "data", "response", "result", "job", "table")

_DATA_HELP = """
data: a DataFrame, an array, a sparse matrix, or a file's path
y: the name of the response's column, or its values
progress: True, False, or a function that takes a Progress. Default: on at a terminal"""


class Command(Protocol):
    def __call__(
        self, data: Any, y: Any = None, *, progress: Watcher = None, **options: Any
    ) -> Result: ...


def _keywords(command: str | None) -> dict[str, Option]:
    return {
        keyword: option
        for keyword, option in known_options().items()
        if keyword not in _NOT_KEYWORDS and (command is None or option.applies_to(command))
    }


def options(command: str | None = None) -> pd.DataFrame:
    """The keywords of a command, or of all commands, with their defaults and help."""
    keywords = _keywords(command)
    if not keywords:
        raise OckhamError(f"there is no command {command!r}")
    table = pd.DataFrame(keywords.values(), index=pd.Index(keywords, name="keyword"))
    return table.drop(columns=["name", "placeholder", "several"]).assign(
        help=table["help"].map(reword)
    )


def _help_line(keyword: str, option: Option) -> str:
    choices = f" [{option.choices.replace(',', ', ')}]" if option.choices else ""
    default = f". Default: {option.default}" if option.default else ""
    return f"{keyword}{choices}: {option.help}{'' if 'Default' in option.help else default}"


def _documented(function: Function) -> Function:
    """Puts the command's options in the function's help and signature, for completion."""
    keywords = _keywords(function.__name__)
    lines = reword("\n".join(_help_line(*pair) for pair in keywords.items()))
    function.__doc__ = f"{inspect.cleandoc(function.__doc__ or '')}\n\n{lines}"
    signature = inspect.signature(function)
    *own, rest = signature.parameters.values()
    more = [
        inspect.Parameter(keyword, rest.KEYWORD_ONLY, default=None)
        for keyword in keywords
        if keyword not in signature.parameters
    ]
    vars(function)["__signature__"] = signature.replace(parameters=[*own, *more, rest])
    function.__module__ = "ockham"
    return function


def _job(command: str, data: Any, y: Any, options: Mapping[str, Any]) -> Job:
    job = Job()
    job.set("command", command)
    if isinstance(data, str) and "~" in data and isinstance(y, (pd.DataFrame, Mapping)):
        data, y = y, data  # as in R and statsmodels
    job.set_data(data)
    if isinstance(y, str) and "~" in y and y not in (job.predictors or ()):
        job.set("formula", y)
    elif command == "screen" and np.ndim(y) == 2 and np.shape(y)[1] > 1:
        job.set_responses(y)
    else:
        job.set_response(y)
    job.set_all(options)
    return job


def _solve(job: Job, progress: Watcher, options: Mapping[str, Any]) -> Result:
    quiet = bool(options.get("quiet"))
    handle = job.run(False if quiet and progress is None else progress)
    result = Result(handle, job.predictors, job.vectors)
    if not quiet:
        result._log_notes()
    for warning in result.warnings:
        warnings.warn(warning, OckhamWarning, stacklevel=3)
    return result


def command(name: str) -> Command:
    def solve(data: Any, y: Any = None, *, progress: Watcher = None, **options: Any) -> Result:
        return _solve(_job(name, data, y, options), progress, options)

    commands = description().columns("commands")
    solve.__name__ = solve.__qualname__ = name
    solve.__doc__ = f"{dict(zip(commands['name'], commands['help']))[name]}.\n{_DATA_HELP}"
    return _documented(solve)


@_documented
def simulate(*, progress: Watcher = None, **options: Any) -> Result:
    """A sweep over simulated designs."""
    return _solve(_job("simulate", None, None, options), progress, options)


def run(job_file: Path, *, progress: Watcher = None, **options: Any) -> Result:
    """Runs a job file. Keywords override its options."""
    job = Job()
    check(c.ock_job_load, job.handle, encode(path_text(job_file)))
    job.set_all(options)
    return _solve(job, progress, options)


def write_job(
    path: Path,
    command: str | Callable[..., Result],
    data: Any = None,
    y: Any = None,
    *,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Writes the job file that repeats a call, for `ockham run` or `ockham sbatch`.

    Data in memory is written beside it. `overwrite` lets those files replace others.
    """
    job = _job(command if isinstance(command, str) else command.__name__, data, y, options)
    check(c.ock_job_save, job.handle, encode(path_text(path)), overwrite)


def _loaded(result: Result | Path) -> Result:
    return result if isinstance(result, Result) else load(result)


@_documented
def predict(result: Result | Path, data: Any, **options: Any) -> pd.DataFrame:
    """The table `predictions` of a result's chosen model, with intervals where it has them."""
    predicted = _loaded(result)._predict(data, options)
    if not options.get("quiet"):
        predicted._log_notes()
    return predicted.tables["predictions"]


@_documented
def report(result: Result | Path, output: Path | None = None, **options: Any) -> str | None:
    """Writes one self-contained page with the figures, or returns it if no file is named."""
    job = _loaded(result)._job("report")
    job.set_all({"output": output, **options})
    return Result(job.run(False))._text() or None


def show(result: Path) -> str:
    """What a run printed or, if it is unfinished, its progress."""
    job = Job()
    job.set_all({"command": "show", "result": result})
    return reword(Result(job.run(False))._text())
