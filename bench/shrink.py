#!/usr/bin/python3
"""Times proofs of one size among many columns, beside L0BnB and OKRidge, on one core.

    bench/shrink.py [--peers PYTHON] [--data FOLDER] [--seed N] [NAME...]

PYTHON is an interpreter that can import h5py, l0bnb and okridge. With --data, riboflavin and
leukemia run too. Neither Ockham's time nor the peers' includes reading.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy

HERE = Path(__file__).parent
PROGRAM = os.environ.get("OCKHAM", str(HERE.parent / "build" / "ockham"))
ONE_THREAD = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
TRUE_TERMS, SIGNAL_TO_NOISE = 10, 5
PEER_SECONDS = 50


class Proof(NamedTuple):
    shrink: float
    size: int
    seconds: float  # at which it is stopped
    has_peer: bool = False


# Rows, columns, the correlation of neighbouring columns, and whether the response is binary.
SHAPES = {
    "wide0.5": (1000, 10000, 0.5, False),
    "wide0.9": (1000, 10000, 0.9, False),
    "huge0.5": (1000, 100000, 0.5, False),
    "huge0.9": (1000, 100000, 0.9, False),
    "logistic": (1000, 10000, 0.5, True),
    "tall0.5": (2000, 1000, 0.5, False),
    "tall0.9": (2000, 1000, 0.9, False),
    "tall2000": (4000, 2000, 0.5, False),
}
WIDE = [Proof(0.1, 10, 60), Proof(0.05, 10, 60, True), Proof(0.02, 10, 60)]
WIDE += [Proof(0.05, size, 5) for size in (3, 5, 7, 9, 11, 12)]
PROOFS = {
    "wide0.5": WIDE,
    "wide0.9": WIDE,
    "huge0.5": [Proof(0.1, 10, 30)],
    "huge0.9": [Proof(0.1, 10, 30)],
    "logistic": [Proof(0.05, 10, 10), Proof(0.01, 10, 10)],
    "tall0.5": [Proof(0, 10, 30, True)],
    "tall0.9": [Proof(0, 10, 10)],
    "tall2000": [Proof(0, 10, 10)],
    "riboflavin": [Proof(1, 10, 5), Proof(0.3, 5, 5), Proof(0.1, 4, 5), Proof(0.1, 10, 5)],
    "leukemia": [Proof(0.1, 10, 5), Proof(0.03, 5, 5), Proof(0.03, 10, 5)],
}


def simulate(name: str, seed: int, path: Path) -> None:
    rows, columns, rho, binary = SHAPES[name]
    draw = numpy.random.default_rng(seed)
    x = draw.standard_normal((columns, rows))
    for j in range(1, columns):
        x[j] = rho * x[j - 1] + (1 - rho**2) ** 0.5 * x[j]
    signal = x[numpy.linspace(0, columns - 1, TRUE_TERMS).round().astype(int)].sum(axis=0)
    with h5py.File(path, "w") as file:
        file["X"] = x
        if binary:
            file["y"] = 1.0 * (draw.logistic(size=rows) < signal)
        else:
            file["y"] = signal + draw.normal(size=rows) * signal.std() / SIGNAL_TO_NOISE**0.5


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, env=ONE_THREAD, capture_output=True, text=True, check=True).stdout


def compare(name: str, path: Path, proof: Proof, peers: str | None) -> None:
    job = f"-y y --shrink {proof.shrink} --min-size {proof.size} --max-size {proof.size}"
    job += f" --time-limit {proof.seconds} --inference none --threads 1"
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.h5")
        summary = output_of(PROGRAM, "subset", path, *job.split(), "-o", result, "--table=summary")
        header, cells = output_of(PROGRAM, "show", result, "--table=models").splitlines()
    seconds = float(dict(line.split("\t") for line in summary.splitlines())["solve_seconds"])
    model = dict(zip(header.split("\t"), cells.split("\t"), strict=True))
    gap = 1 - float(model["bound"]) / float(model.get("objective", model["loss"]))
    outcome = "proved" if model["proved"] == "1" else f"gap {gap:.0%}"
    line = f"{name:11} {proof.shrink:6} {proof.size:4} {seconds:8.2f}  {outcome:8}"
    if peers and proof.has_peer:
        columns = [int(term[1:]) - 1 for term in model["terms"].split(" + ")]
        script = HERE / "shrink_peers.py"
        printed = output_of(peers, script, path, proof.shrink, PEER_SECONDS, *columns)
        peer_seconds, peer_gap = map(float, printed.split())
        line += f" {'L0BnB' if proof.shrink else 'OKRidge':8} {peer_seconds:7.2f} {peer_gap:8.1e}"
        line += f" {peer_seconds / seconds:6.1f}"
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=os.environ.get("OCKHAM_PEERS"))
    parser.add_argument("--data", default=os.environ.get("OCKHAM_DATA"))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("names", nargs="*", default=list(PROOFS))
    given = parser.parse_args()
    print("case        lambda size  seconds  outcome  peer     seconds      gap  ratio")
    for name in given.names:
        if name not in SHAPES and not given.data:
            print(f"{name:11} skipped: no --data")
            continue
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "x.h5") if name in SHAPES else Path(given.data, f"{name}.csv.gz")
            if name in SHAPES:
                simulate(name, given.seed, path)
            for proof in PROOFS[name]:
                compare(name, path, proof, given.peers)


if __name__ == "__main__":
    main()
