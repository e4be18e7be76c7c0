"""What a run gives: its tables, its summary and its model."""

from __future__ import annotations

import ctypes
import functools
import html
import logging
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, Union

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._job import Job, path_text
from ._library import Handle, c, check, decode, encode, reword
from ._tables import Tables

Path = Union[str, "os.PathLike[str]"]

logger = logging.getLogger("ockham")


class Result:
    """The result of a run. It prints as the program's summary, and can be pickled.

    `tables` maps the name of each table to a DataFrame.
    """

    def __init__(
        self,
        handle: Handle,
        predictors: Sequence[str] | None = None,
        vectors: Mapping[str, str] | None = None,
    ) -> None:
        self._handle = handle
        self._predictors = predictors
        self._vectors = dict(vectors or {})
        self.tables = Tables(handle)

    def _pairs(self, table: str) -> dict[str, Any]:
        columns = self.tables.columns(table)
        return dict(zip(columns["key"], columns["value"].tolist())) if columns else {}

    def _sentences(self, table: str) -> list[str]:
        return [reword(text) for texts in self.tables.columns(table).values() for text in texts]

    @functools.cached_property
    def summary(self) -> dict[str, float]:
        """The run's numbers, such as "loss" and "test_error"."""
        return self._pairs("summary")

    @functools.cached_property
    def about(self) -> dict[str, str]:
        """The run's facts, such as "family"."""
        return self._pairs("about")

    @property
    def notes(self) -> list[str]:
        return self._sentences("notes")

    @property
    def warnings(self) -> list[str]:
        return self._sentences("warnings")

    @property
    def job(self) -> str:
        """The options that decided the result, as YAML, with every default filled in."""
        return decode(c.ock_result_job(self._handle))

    @property
    def coef(self) -> pd.Series:
        """The chosen model's estimates by term; in a multinomial model, by class and term."""
        table = self.tables["coefficients"]
        return table.set_index([key for key in ("class", "term") if key in table])["estimate"]

    def predict(self, data: Any, **options: Any) -> NDArray[Any]:
        """The chosen model's predictions: means, probabilities of the event, or classes.

        With `times` they are survival probabilities, in a column for each.
        `ockham.predict` gives the whole table, with intervals and each class's probability.
        """
        result = self._predict(data, options)
        table = result.tables.columns("predictions")
        survival = [values for name, values in table.items() if name.startswith("survival_")]
        predictions = np.column_stack(survival) if survival else _as_given(table["prediction"])
        if pd.isna(predictions).any() and not options.get("quiet"):
            result._log_notes()
        return predictions

    def _predict(self, data: Any, options: Mapping[str, Any]) -> Result:
        job = self._job("predict")
        job.set_data(data, self._predictors)
        rest = dict(options)
        for keyword, name in self._vectors.items():
            if np.ndim(rest.get(keyword, 0)) > 0 and "data" in job.inputs:
                job.inputs["data"].add_column(name, rest.pop(keyword))
        job.set_all(rest)
        return Result(job.run(False))

    def _job(self, command: str) -> Job:
        job = Job()
        job.set("command", command)
        check(c.ock_job_set_result, job.handle, self._handle)
        job.borrowed.append(self._handle)
        return job

    def _text(self) -> str:
        return decode(c.ock_result_text(self._handle))

    def _log_notes(self) -> None:
        for note in self.notes:
            logger.warning("%s", note)

    def save(self, path: Path, overwrite: bool = False) -> None:
        """Writes a result file, which the program and the R package read too."""
        check(c.ock_result_save, self._handle, encode(path_text(path)), overwrite)

    def __repr__(self) -> str:
        return reword(self._text()).rstrip()

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)
        return f"<pre>{html.escape(repr(self))}</pre>{notes}"

    def __reduce__(self) -> tuple[object, ...]:
        address, size = ctypes.c_void_p(), ctypes.c_size_t()
        check(c.ock_result_to_bytes, self._handle, ctypes.byref(address), ctypes.byref(size))
        try:
            contents = bytes((ctypes.c_char * size.value).from_address(address.value or 0))
        finally:
            c.ock_free(address)
        return _unpickle, (contents, self._predictors, self._vectors)


def _as_given(predictions: NDArray[Any]) -> NDArray[Any]:
    """Classes that are whole numbers come back as numbers, to be compared with the response."""
    if predictions.dtype != object:
        return predictions
    if all(name is None or re.fullmatch("0|-?[1-9][0-9]{0,14}", name) for name in set(predictions)):
        return np.asarray(pd.to_numeric(predictions))
    return predictions


def _unpickle(
    contents: bytes, predictors: Sequence[str] | None, vectors: Mapping[str, str]
) -> Result:
    handle = Handle(c.ock_result_destroy)
    check(c.ock_result_from_bytes, contents, len(contents), handle.destination)
    return Result(handle, predictors, vectors)


def load(path: Path) -> Result:
    """Reads a result file, wherever it was written."""
    handle = Handle(c.ock_result_destroy)
    check(c.ock_result_load, encode(path_text(path)), handle.destination)
    return Result(handle)
