"""Writes a small genetic study of people who do not exist into the current folder.

Height depends on rs100, rs1500 and rs2400. The rare rs701 raises the odds of disease sixtyfold.
Every tenth gene is regulated by the variant at its start.
"""

import math
import random
from pathlib import Path

SAMPLES, NEW_SAMPLES, CHROMOSOMES, VARIANTS_EACH, GENES = 2000, 300, 3, 1000, 60
HEIGHT_EFFECTS = {100: 2.0, 1500: -1.5, 2400: 1.5}
RISK_VARIANT, SPACING = 701, 20_000
CODES = [0b11, 0b10, 0b00]  # PLINK's, for 0, 1 and 2 copies of the first allele

Calls = list[list[int]]


def locus(variant: int) -> tuple[int, int]:
    return 1 + variant // VARIANTS_EACH, (1 + variant % VARIANTS_EACH) * SPACING


def draw_calls(samples: int, draw: random.Random) -> Calls:
    """Odd variants are rare."""
    calls = []
    for variant in range(CHROMOSOMES * VARIANTS_EACH):
        share = 0.001 * (1 + variant % 8) if variant % 2 else 0.1 + variant % 7 / 20
        chances = [(1 - share) ** 2, 2 * share * (1 - share), share**2]
        calls.append(draw.choices([0, 1, 2], chances, k=samples))
    return calls


def write_rows(name: str, rows: list[list[object]]) -> None:
    Path(name).write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))


def write_plink(stem: str, ids: list[str], calls: Calls, variants: range) -> None:
    write_rows(f"{stem}.fam", [[0, iid, 0, 0, 1 + i % 2, -9] for i, iid in enumerate(ids)])
    write_rows(f"{stem}.bim", [[locus(v)[0], f"rs{v}", 0, locus(v)[1], "A", "G"] for v in variants])
    packed = bytearray(b"\x6c\x1b\x01")
    for variant in variants:
        codes = iter([CODES[call] for call in calls[variant]])
        fours = zip(codes, codes, codes, codes, strict=True)
        packed += bytes(a | b << 2 | c << 4 | d << 6 for a, b, c, d in fours)
    Path(f"{stem}.bed").write_bytes(packed)


def write_traits(ids: list[str], calls: Calls, draw: random.Random) -> None:
    traits: list[list[object]] = [["#FID", "IID", "height", "disease"]]
    covariates: list[list[object]] = [["#FID", "IID", "age", "male"]]
    for i, iid in enumerate(ids):
        age, male = draw.randint(40, 70), 1 - i % 2
        genetic = sum(effect * calls[variant][i] for variant, effect in HEIGHT_EFFECTS.items())
        logit = -4 + 0.03 * (age - 55) + math.log(60) * calls[RISK_VARIANT][i]
        disease = 1 + (draw.random() < 1 / (1 + math.exp(-logit)))
        traits.append([0, iid, round(draw.gauss(163 + 13 * male + genetic, 6), 1), disease])
        covariates.append([0, iid, age, male])
    write_rows("pheno.txt", traits)
    write_rows("covar.txt", covariates)


def write_expression(ids: list[str], calls: Calls, draw: random.Random) -> None:
    starts = {f"gene{gene}": gene * len(calls) // GENES for gene in range(GENES)}
    effects = [0.0 if gene % 10 else 0.3 for gene in range(GENES)]
    rows: list[list[object]] = [["IID", *starts]]
    for i, iid in enumerate(ids):
        means = [effect * calls[v][i] for effect, v in zip(effects, starts.values(), strict=True)]
        rows.append([iid, *(round(draw.gauss(mean, 1), 3) for mean in means)])
    write_rows("expression.txt", rows)
    genes: list[list[object]] = [[name, *locus(variant)] for name, variant in starts.items()]
    write_rows("genes.txt", [["gene", "chromosome", "start"], *genes])


def main() -> None:
    draw = random.Random(1)
    ids, calls = [f"p{i}" for i in range(SAMPLES)], draw_calls(SAMPLES, draw)
    for c in range(CHROMOSOMES):
        write_plink(f"chr{c + 1}", ids, calls, range(c * VARIANTS_EACH, (c + 1) * VARIANTS_EACH))
    write_traits(ids, calls, draw)
    write_expression(ids, calls, draw)
    new_ids = [f"q{i}" for i in range(NEW_SAMPLES)]
    write_plink("cohort2", new_ids, draw_calls(NEW_SAMPLES, draw), range(len(calls)))


if __name__ == "__main__":
    main()
