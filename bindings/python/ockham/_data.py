"""Hands arrays, data frames and sparse matrices to the library, in place where it can."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._library import (
    CompressedColumns,
    FactorColumn,
    Handle,
    OckhamError,
    StridedArray,
    c,
    check,
    encode,
    texts,
)

# In the order of ock_element_type.
_TYPES = {
    np.dtype(name): code for code, name in enumerate(["f8", "f4", "i8", "i4", "i2", "i1", "u1"])
}

# pandas takes some 20 microseconds to hand over a column, so many short ones go as one block.
_BLOCK_COLUMNS, _BLOCK_ROWS = 16, 10_000


def is_sparse(value: object) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(value))


def label(value: object) -> str:
    """A level or an option's value, as a file would spell it."""
    if isinstance(value, (bool, np.bool_)):
        return "TRUE" if value else "FALSE"
    if isinstance(value, (float, np.floating)):
        return repr(float(value)).removesuffix(".0")
    return value.decode() if isinstance(value, bytes) else str(value)


def _numbers(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind == "c":
        raise OckhamError("complex numbers cannot be fitted")
    return values if values.dtype in _TYPES else values.astype(float)


def _strided(values: NDArray[Any]) -> StridedArray:
    columns, stride = (values.shape[1], values.strides[1]) if values.ndim == 2 else (1, 0)
    address = values.ctypes.data
    return StridedArray(
        address, _TYPES[values.dtype], len(values), columns, values.strides[0], stride
    )


def _array(values: Any) -> NDArray[Any]:
    """A list keeps None and NaN beside text, and a masked value is missing."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(
            values.mask, np.nan, values.astype(float if values.dtype.kind in "biuf" else object)
        )
    array = np.asarray(values)
    if array.dtype.kind == "U" and not isinstance(values, np.ndarray):
        return np.asarray(values, dtype=object)
    return array


class Data:
    """An ock_data, with the arrays that it borrows."""

    def __init__(self) -> None:
        self.handle = Handle(c.ock_data_destroy, c.ock_data_create())
        self.names: list[str] = []
        self._borrowed: list[object] = []

    def add(self, table: Any, names: Sequence[str] | None = None) -> None:
        """Adds a table. `names` are for a matrix, whose columns are otherwise x1, x2..."""
        if _is_one_row(table, names):
            table = pd.DataFrame([table]) if isinstance(table, (Mapping, pd.Series)) else [table]
        if isinstance(table, pd.Series) and table.name is not None:
            table = table.to_frame()
        elif isinstance(table, Mapping) or getattr(getattr(table, "dtype", None), "names", None):
            table = pd.DataFrame(table)
        elif not isinstance(table, pd.DataFrame) and hasattr(table, "to_pandas"):
            table = table.to_pandas()
        if isinstance(table, pd.DataFrame):
            own = [str(name) for name in table.columns.tolist()]
            if names and isinstance(table.columns, pd.RangeIndex) and set(own).isdisjoint(names):
                own = list(self._name(len(own), names))
            self._add_frame(table, own)
        elif is_sparse(table):
            self._add_sparse(table, self._name(table.shape[1], names))
        else:
            self._add_array(_array(table), names)

    def add_column(self, name: str, column: Any) -> None:
        dtype = getattr(column, "dtype", None)
        if isinstance(dtype, pd.CategoricalDtype):
            return self._add_factor(name, pd.Categorical(column))
        if dtype is not None and not isinstance(dtype, np.dtype) and dtype.kind in "biuf":
            values = pd.Series(column).to_numpy(float, na_value=np.nan)
            return self._add_flags(name, values) if dtype.kind == "b" else self._add([name], values)
        values = column.to_numpy() if isinstance(column, pd.Series) else _array(column)
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        if values.ndim != 1:
            raise OckhamError(f"{name} must be one column, but its shape is {values.shape}")
        if values.dtype.kind == "b":
            self._add_flags(name, values.view(np.uint8))
        elif values.dtype.kind in "iufc":
            self._add([name], values)
        elif values.dtype.kind == "m":
            self._add([name], values / np.timedelta64(1, "s"))
        else:
            self._add_objects(name, values)

    @staticmethod
    def _name(count: int, names: Sequence[str] | None) -> Sequence[str]:
        if names is not None and len(names) != count:
            raise OckhamError(
                f"the new rows have {count} unnamed columns, but the model was fitted to "
                f"{len(names)}"
            )
        return names or [f"x{j}" for j in range(1, count + 1)]

    def _add_array(self, values: NDArray[Any], names: Sequence[str] | None) -> None:
        if values.ndim not in (1, 2):
            raise OckhamError(
                "the data must be a data frame, a matrix or a file's path, but its shape is "
                f"{values.shape}"
            )
        matrix = values if values.ndim == 2 else values[:, None]
        names = self._name(matrix.shape[1], names)
        if matrix.dtype.kind in "biufc":
            return self._add(names, matrix.view(np.uint8) if matrix.dtype.kind == "b" else matrix)
        for name, column in zip(names, matrix.T):
            self.add_column(name, column)

    def _add_frame(self, frame: pd.DataFrame, names: Sequence[str]) -> None:
        if len(names) < _BLOCK_COLUMNS or _has_long_columns(frame):
            return self._add_each(frame, names)
        dtypes = frame.dtypes.tolist()
        if all(isinstance(d, pd.SparseDtype) and d.fill_value == 0 for d in dtypes):
            return self._add_sparse(frame.sparse.to_coo(), names)
        start = 0
        for dtype, run in itertools.groupby(
            dtypes, lambda d: d.str if isinstance(d, np.dtype) else ""
        ):
            end = start + len(list(run))
            block = frame.iloc[:, start:end]
            if dtype[1:2] in ("i", "u", "f") and end - start > 1:
                self._add(names[start:end], block.to_numpy())
            else:
                self._add_each(block, names[start:end])
            start = end

    def _add_each(self, frame: pd.DataFrame, names: Sequence[str]) -> None:
        for name, (_, column) in zip(names, frame.items()):
            self.add_column(name, column)

    def _add(self, names: Sequence[str], values: NDArray[Any]) -> None:
        values = _numbers(values)
        check(c.ock_data_add_matrix, self.handle, texts(names), _strided(values))
        self._borrowed.append(values)
        self.names += names

    def _add_flags(self, name: str, values: NDArray[Any]) -> None:
        check(c.ock_data_add_flags, self.handle, encode(name), _strided(values))
        self.names.append(name)

    def _add_factor(self, name: str, column: pd.Categorical) -> None:
        levels, codes = texts(map(label, column.categories)), column.codes
        factor = FactorColumn(_strided(codes), 0, levels, len(levels))
        check(c.ock_data_add_factor, self.handle, encode(name), factor)
        self.names.append(name)

    def _add_objects(self, name: str, values: NDArray[Any]) -> None:
        kind = pd.api.types.infer_dtype(values)
        if kind in ("boolean", "integer", "floating", "mixed-integer-float", "decimal", "empty"):
            numbers = np.where(pd.isna(values), np.nan, values).astype(float)
            is_logical = kind == "boolean"
            return self._add_flags(name, numbers) if is_logical else self._add([name], numbers)
        try:
            codes, distinct = pd.factorize(values)
        except TypeError:  # such as lists, in a column that the model may well not use
            codes, distinct = pd.factorize(np.array([str(v) for v in values], dtype=object))
        labels = texts([*map(label, pd.Index(distinct).astype(object)), None])
        cells = np.frombuffer(memoryview(labels), np.uintp)[codes]
        check(c.ock_data_add_text, self.handle, encode(name), cells.ctypes.data, len(cells))
        self.names.append(name)

    def _add_sparse(self, matrix: Any, names: Sequence[str]) -> None:
        matrix = matrix.tocsc()
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        index = np.result_type(matrix.indptr, matrix.indices)
        starts, rows = (np.ascontiguousarray(a, index) for a in (matrix.indptr, matrix.indices))
        values = np.ascontiguousarray(_numbers(matrix.data))
        columns = CompressedColumns(
            *matrix.shape,
            matrix.nnz,
            starts.ctypes.data,
            rows.ctypes.data,
            _TYPES[index],
            values.ctypes.data,
            _TYPES[values.dtype],
        )
        check(c.ock_data_add_sparse, self.handle, texts(names), columns)
        self._borrowed += [rows, values]
        self.names += names


def _is_one_row(table: Any, names: Sequence[str] | None) -> bool:
    """As `X[0]` or `frame.iloc[0]` gives it, or a dict of single values."""
    if isinstance(table, Mapping):
        return all(np.ndim(value) == 0 for value in table.values())
    if isinstance(table, pd.Series):
        return bool(names and table.name not in names and table.index.astype(str).isin(names).all())
    is_plain = not getattr(getattr(table, "dtype", None), "names", None)
    return len(names or ()) > 1 and is_plain and np.ndim(table) == 1


def _has_long_columns(frame: pd.DataFrame) -> bool:
    """Whether columns are worth taking singly. A block may be a copy, unless it is row-major."""
    middle = frame.shape[1] // 2
    return len(frame) >= _BLOCK_ROWS and bool(frame.iloc[:, middle].to_numpy().flags.contiguous)
