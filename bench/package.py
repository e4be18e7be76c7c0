"""The installed Python package on one core: what a call costs beyond the solve, and the ten-fold
lasso beside scikit-learn's LassoCV on the same values of lambda.

Usage: OMP_NUM_THREADS=1 python3 bench/package.py [calls] [tall] [square] [wide]
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import ockham
import pandas as pd
from sklearn.linear_model import LassoCV

SHAPES = {"tall": (50_000, 500), "square": (2000, 1500), "wide": (1000, 20_000)}


def draw(rows: int, columns: int) -> tuple[Any, Any]:
    """The linear cases of common.R, by columns and standardised, as LassoCV does best."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(columns, rows)).T
    for j in range(1, columns):
        X[:, j] = 0.75**0.5 * X[:, j] + 0.5 * X[:, j - 1]
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    signal = X[:, np.linspace(0, columns - 1, 20).round().astype(int)].sum(axis=1)
    return X, signal + rng.normal(scale=signal.std(), size=rows)


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def print_cost(name: str, repeats: int, data: Any, y: Any) -> None:
    runs = [timed(partial(ockham.lasso, data, y, threads=1)) for _ in range(repeats)]
    parts = [
        (whole, f.summary["solve_seconds"], f.summary["inference_seconds"]) for whole, f in runs
    ]
    solve, inference, rest = (
        np.median([(s, i, whole - s - i) for whole, s, i in parts], axis=0) * 1e3
    )
    print(f"| {name} | {solve:.3g} | {inference:.3g} | {rest:.3g} | {rest / solve:.1%} |")


def print_costs() -> None:
    print(
        "| data | solve, ms | inference, ms | the rest, ms | rest / solve |\n" + "| --- " * 5 + "|"
    )
    print_cost("prostate", 200, pd.read_csv("jobs/prostate.csv").drop(columns="train"), "lpsa")
    X, y = draw(*SHAPES["tall"])
    print_cost("tall, column-major", 5, X, y)
    print_cost("tall, DataFrame", 5, pd.DataFrame(X), y)
    print_cost("tall, row-major", 5, np.ascontiguousarray(X), y)


def print_ratio(name: str) -> float:
    X, y = draw(*SHAPES[name])
    runs = [timed(partial(ockham.lasso, X, y, threads=1)) for _ in range(3)]
    ours = statistics.median(seconds for seconds, _ in runs)
    peer = LassoCV(alphas=runs[0][1].tables["path"]["lambda"].to_numpy(), cv=10)
    theirs, _ = timed(partial(peer.fit, X, y))
    print(f"| {name} | {ours:.3g} | {theirs:.3g} | {theirs / ours:.3g} |", flush=True)
    return theirs / ours


parts = sys.argv[1:] or ["calls", *SHAPES]
if "calls" in parts:
    print_costs()
if cases := [name for name in SHAPES if name in parts]:
    print("\n| case | Ockham, s | LassoCV, s | ratio |\n| --- | --- | --- | --- |")
    print(f"\nGeometric mean: {statistics.geometric_mean(map(print_ratio, cases)):.1f}")
