"""Writes readmissions.csv and readmissions-new.csv, of patients who do not exist."""

import csv
import math
import random
from pathlib import Path

WARDS = {"medical": 45, "surgical": 30, "cardiac": 23, "burns": 1, "eye": 1}
SMOKING = {"never": 0.0, "former": 0.4, "current": 1.1}


def patient(number: int, draw: random.Random) -> dict[str, object]:
    age = round(min(95, max(20, draw.gauss(62, 15))))
    bmi = round(draw.gauss(27, 4), 1)
    days = 1 + int(draw.lognormvariate(1 + (age - 62) / 60, 0.7))
    ward = draw.choices(list(WARDS), list(WARDS.values()))[0]
    smoking = draw.choices(list(SMOKING), [5, 3, 2])[0]
    logit = -3 + 0.9 * math.log(days) + 0.05 * max(0, age - 60) + SMOKING[smoking]
    return {
        "patient": f"P{number:03}",
        "age": age,
        "sex": draw.choice("FM"),
        "bmi": "" if draw.random() < 0.45 else bmi,
        "smoking": "" if draw.random() < 0.2 else smoking,
        "ward": ward,
        "days": days,
        "blood pressure": round(draw.gauss(100 + age / 2, 14)),
        "insured": "TRUE" if draw.random() < 0.7 else "FALSE",
        "outcome": "readmitted" if draw.random() < 1 / (1 + math.exp(-logit)) else "well",
    }


def write(name: str, rows: list[dict[str, object]]) -> None:
    with (Path(__file__).parent / name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def main() -> None:
    draw = random.Random(1)
    write("readmissions.csv", [patient(number, draw) for number in range(1, 501)])
    new = [patient(number, draw) for number in range(501, 507)]
    new[0].update(age=17, days=60, bmi=45.0, smoking="current")  # beyond the training range
    new[1].update(age=99, bmi=22.5, smoking="never")
    new[5].update(ward="maternity")  # a level that the training rows lack
    write("readmissions-new.csv", new)


if __name__ == "__main__":
    main()
