"""Times L0BnB or OKRidge for bench/shrink.py, under a Python that has them.

    PYTHON bench/shrink_peers.py DATA.h5 LAMBDA SECONDS COLUMN...

The columns, from 0, are the best model. With a LAMBDA of 0 OKRidge searches their size. Otherwise
L0BnB runs with no box, starts from that model, and is given a price per term that keeps it the
best. It prints the CPU seconds and the gap reached. Reading and compiling are not timed.
"""

import contextlib
import importlib
import sys
import time
import warnings

import h5py
import numpy
from numpy.typing import NDArray

Array = NDArray[numpy.float64]
GAP = 1e-4
NO_BOX = 1e6
# Of the rise from dropping the weakest term: about the price at which L0BnB is quickest.
PRICE_SHARE = 0.4


def unit_length(values: Array) -> Array:
    centred = values - values.mean(axis=0)
    return numpy.asfortranarray(centred / numpy.linalg.norm(centred, axis=0))


def run_l0bnb(x: Array, y: Array, shrink: float, seconds: float, model: list[int]) -> float:
    inverse = numpy.linalg.inv(x[:, model].T @ x[:, model] + shrink * numpy.eye(len(model)))
    start = numpy.zeros(x.shape[1])
    start[model] = inverse @ (x[:, model].T @ y)
    price = PRICE_SHARE * min(start[model] ** 2 / inverse.diagonal()) / 2
    tree = importlib.import_module("l0bnb").BNBTree(x, y)
    found = tree.solve(price, shrink / 2, NO_BOX, gap_tol=GAP, warm_start=start, time_limit=seconds)
    return float(found.gap)


def run_okridge(x: Array, y: Array, _: float, seconds: float, model: list[int]) -> float:
    tree = importlib.import_module("okridge.tree").BNBTree(x, y, lambda2=0)
    return float(tree.solve(len(model), gap_tol=GAP, time_limit=seconds)[2])


def main() -> None:
    del sys.path[0]  # numba would import this folder's coverage.py
    warnings.simplefilter("ignore")
    shrink, seconds = float(sys.argv[2]), float(sys.argv[3])
    model = [int(column) for column in sys.argv[4:]]
    with h5py.File(sys.argv[1]) as file:
        x, y = unit_length(file["X"][()].T), unit_length(file["y"][()])
    run = run_l0bnb if shrink > 0 else run_okridge
    with contextlib.redirect_stdout(sys.stderr):
        run(numpy.asfortranarray(x[:, :50]), y, shrink, 1, [0, 1])
        start = time.process_time()
        gap = run(x, y, shrink, seconds, model)
    print(time.process_time() - start, gap)


if __name__ == "__main__":
    main()
