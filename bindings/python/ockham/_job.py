"""Turns a call's arguments into a job, and runs it."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ._data import Data, is_sparse, label
from ._library import Handle, OckhamError, ProgressFunction, c, check, decode, encode, texts
from ._tables import Option, known_options

_SECONDS_BETWEEN_REPORTS = 0.1
_SECONDS_BEFORE_SHOWING = 2


class Progress(NamedTuple):
    """How far a run is. `fraction` is of the step, and NaN if it is unknown."""

    step: str
    text: str
    fraction: float
    seconds: float


def _is_path(value: object) -> bool:
    return isinstance(value, (str, os.PathLike))


def _are_paths(value: object) -> bool:
    if isinstance(value, (list, tuple)):
        return len(value) > 0 and all(map(_is_path, value))
    return _is_path(value)


def path_text(path: str | os.PathLike[str]) -> str:
    return os.path.expanduser(os.fsdecode(path))


def _is_single(value: object) -> bool:
    return isinstance(value, (str, bytes)) or not np.iterable(value)


class Job:
    """An ock_job, with the inputs that it borrows."""

    def __init__(self) -> None:
        self.handle = Handle(c.ock_job_destroy, c.ock_job_create())
        self.inputs: dict[str, Data] = {}
        self.borrowed: list[object] = []
        self._frame = pd.DataFrame()  # the data, if it is one
        self.predictors: Sequence[str] | None = None  # the columns of the table in "data"
        self.vectors: dict[str, str] = {}  # by keyword, the column that its values were given

    def set_data(self, table: Any, names: Sequence[str] | None = None) -> None:
        if _are_paths(table):
            self.set("data", table)
        elif table is not None:
            self.predictors = list(self._add_input("data", table, names).names)
            self._frame = table if isinstance(table, pd.DataFrame) else self._frame

    def set_response(self, y: Any) -> None:
        self.set("response", y.iloc[:, 0] if isinstance(y, pd.DataFrame) and y.shape[1] == 1 else y)

    def set_responses(self, table: Any) -> None:
        if isinstance(table, pd.DataFrame) and all(self._is_own_column(table[y]) for y in table):
            return self.set("response", [str(name) for name in table])
        self.set("responses", table)

    def set_all(self, options: Mapping[str, Any]) -> None:
        for keyword in sorted(options, key=lambda keyword: keyword == "test"):
            self.set(keyword, options[keyword])

    def set(self, keyword: str, value: Any) -> None:
        option = known_options().get(keyword)
        if option is None:
            try:
                self._set_text(keyword, value)
            except OckhamError as error:
                raise TypeError(str(error)) from None
        elif value is None:
            return
        elif option.kind == "path":
            self._set_input(option, value)
        elif _is_single(value):
            self._set_text(option.name, value)
        elif (option.placeholder or "").startswith("COL") and option.kind == "text":
            self._set_column(keyword, option.name, value)
        elif option.kind == "text" and not option.several:
            self._set_text(option.name, ",".join(map(label, value)))
        else:
            self._set_list(option.name, _items(value))

    def _set_list(self, name: str, items: Sequence[str]) -> None:
        check(c.ock_job_set_list, self.handle, encode(name), texts(items), len(items))

    def _set_input(self, option: Option, value: Any) -> None:
        if _is_path(value):
            self._set_text(option.name, path_text(value))
        elif option.several and _are_paths(value):
            self._set_list(option.name, [path_text(path) for path in value])
        elif option.name == "test":
            self._set_test(value)
        elif option.name == "penalty-factors":
            self._set_penalty_factors(value)
        elif option.name == "design":
            self._add_input(option.name, value)
        elif self.predictors is not None and "IID" not in self.predictors:
            self._check_order(option.name, value)
            self._add_input(option.name, _as_frame(value, option.name))
        else:
            self._add_input(option.name, _with_ids(_as_frame(value, option.name)))

    def _set_text(self, name: str, value: object) -> None:
        check(c.ock_job_set, self.handle, encode(name), encode(_item(value)))

    def _add_input(self, key: str, table: Any, names: Sequence[str] | None = None) -> Data:
        data = self.inputs[key] = Data()
        data.add(table, names)
        check(c.ock_job_set_data, self.handle, encode(key), data.handle)
        return data

    def _set_column(self, keyword: str, option: str, values: Any) -> None:
        if (
            option == "response"
            and _are_paths(values)
            and _are_columns(values, self.inputs.get("data"))
        ):
            return self._set_text(option, ",".join(values))
        if self._is_own_column(values):
            return self._set_text(option, values.name)
        name = keyword
        self._check_order("y" if option == "response" else keyword, values)
        if option == "response":
            own_name = getattr(values, "name", None)
            name = own_name if isinstance(own_name, str) and own_name else "y"
        self.vectors[keyword] = self._add_column(name, values)
        self._set_text(option, self.vectors[keyword])

    def _is_own_column(self, values: Any) -> bool:
        """One of the frame's own columns stands for its name, and so is no predictor."""
        if not isinstance(values, pd.Series) or values.name not in self._frame:
            return False
        return bool(values.equals(self._frame[values.name]))

    def _check_order(self, name: str, values: Any) -> None:
        if isinstance(values, (pd.Series, pd.DataFrame)) and _is_reordering(
            values.index, self._frame.index
        ):
            raise OckhamError(f"{name} has the rows of the data in another order; reindex it")

    def _add_column(self, name: str, values: Any) -> str:
        """Adds it under a name that is still free, and returns that name."""
        data = self.inputs.get("data")
        if data is None:
            raise OckhamError(
                f"with data in a file, {name} must name a column of it, or of `pheno`"
            )
        while name in data.names:
            name += "_"
        data.add_column(name, values)
        return name

    def _set_test(self, test: Any) -> None:
        """A table, or (X, y), or (X, y, {"status": values}) where more were given as values."""
        table, *rest = test if isinstance(test, tuple) else (test,)
        data = self._add_input("test", table, self.predictors)
        vectors = {"response": rest[0], **(rest[1] if len(rest) > 1 else {})} if rest else {}
        for keyword, values in vectors.items():
            if keyword not in self.vectors:
                raise OckhamError(
                    f"the {keyword} is a column of the data, so keep it in `test` too"
                )
            data.add_column(self.vectors[keyword], values)

    def _set_penalty_factors(self, factors: Any) -> None:
        if isinstance(factors, Mapping):
            factors = pd.Series(factors)
        table = {"factor": np.asarray(factors, dtype=float)}
        if isinstance(factors, pd.Series) and not isinstance(factors.index, pd.RangeIndex):
            table = {"term": np.array([str(name) for name in factors.index]), **table}
        self._add_input("penalty-factors", table)

    def run(self, progress: bool | Callable[[Progress], object] | None) -> Handle:
        if progress is None:
            progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        line = _ProgressLine()
        try:
            return _Run(self).wait(line.show if progress is True else progress or None)
        finally:
            line.clear()


def _is_reordering(one: pd.Index, other: pd.Index) -> bool:
    """Whether both have the same labels, and neither merely counts its rows."""
    counts = any(index.equals(pd.RangeIndex(len(index))) for index in (one, other))
    is_other = not counts and len(one) == len(other) and not one.equals(other)
    return is_other and bool(one.isin(other).all())


def _as_frame(table: Any, key: str) -> Any:
    if isinstance(table, (pd.Series, Mapping)):
        table = pd.DataFrame(table)
    if key == "responses" and np.ndim(table) == 2 and not is_sparse(table):
        table = pd.DataFrame(table)
        if table.columns.equals(pd.RangeIndex(table.shape[1])):
            table = table.rename(columns=lambda j: f"y{j + 1}")
    return table


def _with_ids(table: Any) -> Any:
    """An index of names holds the IDs of samples, or the names of responses."""
    if not isinstance(table, pd.DataFrame):
        return table
    table = table.rename(columns={"#FID": "FID", "#IID": "IID"})
    if "IID" in table or table.index.names == [None] and table.index.inferred_type != "string":
        return table
    is_named = "IID" in table.index.names or table.index.nlevels > 1
    return (table if is_named else table.rename_axis("IID")).reset_index()


def _are_columns(names: Iterable[str], data: Data | None) -> bool:
    listed = list(names)
    return len(set(listed)) == len(listed) and (data is None or set(listed) <= set(data.names))


def _item(value: Any) -> str:
    """An element of a list may be a vector of coefficients, or a method's options."""
    if isinstance(value, Mapping):
        pairs = (f"{key.rstrip('_').replace('_', '-')}: {_item(one)}" for key, one in value.items())
        return "{" + ", ".join(pairs) + "}"
    if not _is_single(value):
        return "[" + ",".join(map(_item, value)) + "]"
    return label(value)


def _items(values: Any) -> list[str]:
    if isinstance(values, Mapping):
        return [f"{key}={label(value)}" for key, value in values.items()]
    return [_item(value) for value in values]


class _ProgressLine:
    def __init__(self) -> None:
        self._width = 0

    def show(self, progress: Progress) -> None:
        if progress.seconds >= _SECONDS_BEFORE_SHOWING:
            print("\r" + progress.text.ljust(self._width), end="", file=sys.stderr, flush=True)
            self._width = len(progress.text)

    def clear(self) -> None:
        if self._width:
            print("\r" + " " * self._width, end="\r", file=sys.stderr, flush=True)


class _Run:
    """Calls the library from a second thread. The caller's then stays in Python, where Ctrl-C can
    reach it; an exception within a callback from C would be lost."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._context = Handle(c.ock_context_destroy, c.ock_context_create())
        self._result = Handle(c.ock_result_destroy)
        self._latest: Progress | None = None
        self._errors: list[Exception] = []
        self._done = threading.Event()

    def _record(self, _: object, report: Any) -> int:
        now = report.contents
        self._latest = Progress(
            decode(now.step or b""), decode(now.text), now.fraction, now.seconds
        )
        return 0

    def _work(self) -> None:
        try:
            record = ProgressFunction(self._record)
            check(c.ock_context_set_progress, self._context, record, None)
            check(c.ock_run_in, self._context, self._job.handle, self._result.destination)
        except Exception as error:
            self._errors.append(error.with_traceback(None))
        finally:
            self._done.set()

    def wait(self, show: Callable[[Progress], object] | None) -> Handle:
        thread = threading.Thread(target=self._work, name="ockham")
        try:
            thread.start()
            while not self._done.wait(_SECONDS_BETWEEN_REPORTS):
                if show and self._latest:
                    show(self._latest)
        finally:
            c.ock_context_cancel(self._context)
            if thread.is_alive():
                thread.join()
        if self._errors:
            raise self._errors.pop()
        return self._result
