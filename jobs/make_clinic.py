"""Writes clinic.csv: synthetic patients with a response for each family, and their true models."""

import csv
from pathlib import Path

import numpy as np

ROWS = 240


def main() -> None:
    random = np.random.default_rng(15)
    age = np.round(random.normal(60, 10, ROWS))
    dose = np.round(random.gamma(4, 0.5, ROWS), 1)
    marker = np.round(random.normal(size=ROWS), 2)
    noise = np.round(random.normal(size=(ROWS, 3)), 2)
    sex = random.choice(["f", "m"], ROWS)
    site = random.choice(["east", "north", "west"], ROWS)
    years = np.round(random.uniform(0.5, 4, ROWS), 1)
    decades, male = (age - 60) / 10, sex == "m"

    visits = random.poisson(years * np.exp(-0.2 + 0.4 * decades + 0.3 * male))
    days = random.negative_binomial(
        1.5, 1.5 / (1.5 + np.exp(1.2 + 0.5 * marker - 0.3 * (dose - 2)))
    )
    tests = random.integers(1, 13, ROWS)
    positive = random.binomial(tests, 1 / (1 + np.exp(0.5 - 0.7 * marker - 0.4 * male)))

    odds = np.exp(np.c_[np.zeros(ROWS), 0.9 * marker, -0.2 + decades - 0.8 * male])
    below = (odds / odds.sum(1)[:, None]).cumsum(1) < random.uniform(size=ROWS)[:, None]
    kind = np.array(["A", "B", "C"])[below.sum(1)]

    baseline = np.select([site == "east", site == "north"], [0.6, 1], 1.8)
    death = random.exponential(30 * np.exp(-0.6 * decades + 0.5 * (dose - 2)) * baseline)
    last_seen = random.uniform(6, 72, ROWS)

    columns = {"age": age, "sex": sex, "dose": dose, "marker": marker}
    columns |= {f"z{j + 1}": noise[:, j] for j in range(3)}
    columns |= {"site": site, "w": random.integers(1, 4, ROWS), "years": years, "visits": visits}
    columns |= {"days": days, "tests": tests, "positive": positive, "type": kind}
    columns |= {"months": np.ceil(np.minimum(death, last_seen)), "died": (death <= last_seen) * 1}
    with Path(__file__).with_name("clinic.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        for row in zip(*columns.values(), strict=True):
            writer.writerow(v if isinstance(v, str) else f"{v + 0:g}" for v in row)


if __name__ == "__main__":
    main()
