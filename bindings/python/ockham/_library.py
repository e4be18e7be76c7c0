"""The C library: its types, its functions and its errors. ctypes releases the GIL in each call."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterable
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_size_t, c_ssize_t, c_void_p
from pathlib import Path
from typing import Any

PYTHON = 0  # an ock_language


class OckhamError(ValueError):
    """The data or the options are wrong, or the run failed."""


class OckhamWarning(UserWarning):
    """Something that qualifies a result, such as separated classes."""


class Message(ctypes.Structure):
    _fields_ = [("text", ctypes.c_char * 1024)]


class StridedArray(ctypes.Structure):
    _fields_ = [
        ("values", c_void_p),
        ("type", c_int),
        ("rows", c_size_t),
        ("columns", c_size_t),
        ("row_stride", c_ssize_t),
        ("column_stride", c_ssize_t),
    ]


class FactorColumn(ctypes.Structure):
    _fields_ = [
        ("codes", StridedArray),
        ("first_code", c_int),
        ("levels", POINTER(c_char_p)),
        ("level_count", c_size_t),
    ]


class CompressedColumns(ctypes.Structure):
    _fields_ = [
        ("rows", c_size_t),
        ("columns", c_size_t),
        ("entries", c_size_t),
        ("starts", c_void_p),
        ("row_indices", c_void_p),
        ("index_type", c_int),
        ("values", c_void_p),
        ("value_type", c_int),
    ]


class ProgressReport(ctypes.Structure):
    _fields_ = [
        ("step", c_char_p),
        ("text", c_char_p),
        ("fraction", c_double),
        ("seconds", c_double),
    ]


ProgressFunction = ctypes.CFUNCTYPE(c_int, c_void_p, POINTER(ProgressReport))

# The return type, then the arguments.
_PLAIN: dict[str, list[Any]] = {
    "version": [c_char_p],
    "free": [None, c_void_p],
    "context_create": [c_void_p],
    "context_destroy": [None, c_void_p],
    "context_cancel": [None, c_void_p],
    "data_create": [c_void_p],
    "data_destroy": [None, c_void_p],
    "job_create": [c_void_p],
    "job_destroy": [None, c_void_p],
    "result_destroy": [None, c_void_p],
    "result_text": [c_char_p, c_void_p],
    "result_job": [c_char_p, c_void_p],
    "result_table_at": [c_void_p, c_void_p, c_size_t],
    "table_name": [c_char_p, c_void_p],
    "table_rows": [c_size_t, c_void_p],
    "table_fields": [c_size_t, c_void_p],
    "table_field_name": [c_char_p, c_void_p, c_size_t],
    "table_field_type": [c_int, c_void_p, c_size_t],
    "table_values": [c_void_p, c_void_p, c_size_t],
    "table_labels": [POINTER(c_char_p), c_void_p, c_size_t],
    "table_label_count": [c_size_t, c_void_p, c_size_t],
}

# The functions that return a status, with their arguments before the error.
_CHECKED: dict[str, list[Any]] = {
    "describe_commands": [c_void_p],
    "reword": [c_char_p, c_int, c_void_p],
    "context_set_progress": [c_void_p, ProgressFunction, c_void_p],
    "data_add_matrix": [c_void_p, POINTER(c_char_p), POINTER(StridedArray)],
    "data_add_flags": [c_void_p, c_char_p, POINTER(StridedArray)],
    "data_add_factor": [c_void_p, c_char_p, POINTER(FactorColumn)],
    "data_add_text": [c_void_p, c_char_p, c_void_p, c_size_t],
    "data_add_sparse": [c_void_p, POINTER(c_char_p), POINTER(CompressedColumns)],
    "job_set": [c_void_p, c_char_p, c_char_p],
    "job_set_list": [c_void_p, c_char_p, POINTER(c_char_p), c_size_t],
    "job_set_data": [c_void_p, c_char_p, c_void_p],
    "job_set_result": [c_void_p, c_void_p],
    "job_load": [c_void_p, c_char_p],
    "job_save": [c_void_p, c_char_p, c_int],
    "run_in": [c_void_p, c_void_p, c_void_p],
    "result_save": [c_void_p, c_char_p, c_int],
    "result_load": [c_char_p, c_void_p],
    "result_to_bytes": [c_void_p, c_void_p, c_void_p],
    "result_from_bytes": [c_char_p, c_size_t, c_void_p],
}


def _open() -> ctypes.CDLL:
    path = os.environ.get("OCKHAM_LIBRARY") or Path(__file__).with_name("libockham.so")
    library = ctypes.CDLL(os.fspath(path))
    checked = {name: [c_int, *types, POINTER(Message)] for name, types in _CHECKED.items()}
    for name, (returned, *arguments) in (_PLAIN | checked).items():
        function = getattr(library, "ock_" + name)
        function.restype, function.argtypes = returned, arguments
    return library


c = _open()


def encode(text: str) -> bytes:
    if "\0" in text:
        raise OckhamError(f"{text!r} holds a NUL character")
    return text.encode(errors="surrogateescape")


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


def texts(items: Iterable[str | None]) -> ctypes.Array[c_char_p]:
    encoded = [None if item is None else encode(item) for item in items]
    return (c_char_p * len(encoded))(*encoded)


def reword(text: str) -> str:
    """Spells the options that a message names as keyword arguments."""
    reworded = c_char_p()
    if c.ock_reword(encode(text), PYTHON, byref(reworded), None):
        raise MemoryError
    try:
        return decode(reworded.value or b"")
    finally:
        c.ock_free(reworded)


def check(function: Any, *arguments: object) -> None:
    """Calls a function that returns a status, and raises its error."""
    message = Message()
    if function(*arguments, message):
        raise OckhamError(reword(decode(message.text)))


class Handle:
    """Owns an object of the library's, and passes for its pointer."""

    def __init__(self, destroy: Any, address: int | None = None) -> None:
        self._destroy = destroy
        self._as_parameter_ = c_void_p(address)

    @property
    def destination(self) -> object:
        """For a function that makes the object."""
        return byref(self._as_parameter_)

    def __del__(self) -> None:
        self._destroy(self._as_parameter_)
