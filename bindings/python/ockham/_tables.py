"""A result's tables, and the library's own tables of commands and options."""

from __future__ import annotations

import ctypes
import functools
import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._library import Handle, c, check, decode

_REAL, _INTEGER, _FLAG, _TEXT = range(4)  # ock_type


def _column(table: int, field: int) -> NDArray[Any]:
    """Integers and flags stay floats if any is missing."""
    values = np.empty(c.ock_table_rows(table))
    ctypes.memmove(values.ctypes.data, c.ock_table_values(table, field), values.nbytes)
    kind = c.ock_table_field_type(table, field)
    if kind == _TEXT:
        labels = c.ock_table_labels(table, field)[: c.ock_table_label_count(table, field)]
        choices = np.array([*map(decode, labels), None], dtype=object)
        return np.take(choices, np.where(np.isnan(values), -1, values).astype(np.intp))
    if kind == _REAL or not np.isfinite(values).all():
        return values
    return values.astype(np.int64 if kind == _INTEGER else bool)


class Tables(Mapping[str, pd.DataFrame]):
    """Tables by name. Each becomes a DataFrame when it is first asked for."""

    def __init__(self, result: Handle) -> None:
        self._result = result
        found = itertools.takewhile(
            bool, (c.ock_result_table_at(result, index) for index in itertools.count())
        )
        self._tables: dict[str, int] = {decode(c.ock_table_name(t)): t for t in found}
        self._frames: dict[str, pd.DataFrame] = {}

    def columns(self, name: str) -> dict[str, NDArray[Any]]:
        """A table as arrays; empty if there is no such table."""
        table = self._tables.get(name, 0)
        return {
            decode(c.ock_table_field_name(table, field)): _column(table, field)
            for field in range(c.ock_table_fields(table))
        }

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._tables:
            raise KeyError(f"no table {name!r}; this result has {', '.join(self) or 'none'}")
        if name not in self._frames:
            self._frames[name] = pd.DataFrame(self.columns(name), copy=False)
        return self._frames[name]

    def __contains__(self, name: object) -> bool:
        return name in self._tables

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __repr__(self) -> str:
        return f"<tables {', '.join(self)}>"

    def __reduce__(self) -> tuple[object, ...]:
        return dict, (dict(self),)


class Option(NamedTuple):
    name: str
    kind: str
    placeholder: str | None
    several: bool
    default: str | None
    choices: str | None
    commands: str
    help: str

    def applies_to(self, command: str) -> bool:
        return command in self.commands.split(",")


@functools.cache
def description() -> Tables:
    result = Handle(c.ock_result_destroy)
    check(c.ock_describe_commands, result.destination)
    return Tables(result)


@functools.cache
def known_options() -> dict[str, Option]:
    """By keyword."""
    columns = description().columns("options")
    options = itertools.starmap(Option, zip(*(columns[field] for field in Option._fields)))
    return {{"lambda": "lambda_"}.get(o.name, o.name.replace("-", "_")): o for o in options}
