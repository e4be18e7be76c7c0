"""subset --inclusion."""

import unittest

import numpy as np
from harness import PROSTATE, Case

TRAINING = ["subset", PROSTATE, "-y", "lpsa", "--train", "train", "--inclusion"]


class Inclusion(Case):
    def noise(self, columns):
        values = np.random.default_rng(1).normal(size=(columns + 1, 150))
        path = self.write_matrix(values[0], values[1:].T)
        return ["subset", path, "-y", "y", "--inclusion"]

    def test_prostate_agrees_with_every_lm_fit(self):
        """From R: lm() and BIC() on each of the 256 models."""
        probabilities = [
            0.99997756,
            0.89513662,
            0.169668701,
            0.450263828,
            0.57837041,
            0.203302056,
            0.138763059,
            0.32336818,
        ]
        estimates = [
            -0.56550201,
            0.561063994,
            0.611794045,
            -0.00222636414,
            0.0659804051,
            0.367602889,
            -0.0257138879,
            0.00861047067,
            0.00213681077,
        ]
        for row, expected in zip(self.table("inclusion", *TRAINING), probabilities, strict=True):
            self.assert_close(row["probability"], expected, 1e-7)
        for row, expected in zip(self.table("averaged", *TRAINING), estimates, strict=True):
            self.assert_close(row["estimate"], expected, 1e-7)

    def test_a_hierarchy_leaves_only_the_allowed_models(self):
        words = [*TRAINING, "--use", "lcavol,age,lcp", "--interactions"]
        self.assertEqual(self.summary(*words)["inclusion_models"], 64)
        self.assertEqual(self.summary(*words, "--hierarchy")["inclusion_models"], 1 + 3 + 6 + 8)

    def test_ranks_and_threads_change_nothing(self):
        binary = ["subset", PROSTATE, "-y", "svi", "--inclusion", "--criterion", "bic"]
        for job in [
            [*self.noise(25), "--nested"],
            [*self.noise(25), "--max-size", 3],
            binary,
        ]:
            alone = self.table("averaged", *job, "--threads", 1)
            self.assertEqual(self.table("averaged", *job, "--threads", 3), alone)
            self.assertEqual(self.table("averaged", *job, "--threads", 1, ranks=2), alone)

    def test_a_size_limit_bounds_the_sum_and_counts_kept_terms(self):
        job = [*TRAINING, "--max-size", 2]
        self.assertEqual(self.summary(*job)["inclusion_models"], 1 + 8 + 28)
        self.assertEqual(self.summary(*job, "--keep", "age")["inclusion_models"], 1 + 7)
        self.assertEqual({row["error"] for row in self.table("inclusion", *job)}, {0})

    def test_sampling_puts_twin_columns_in_one_credible_set(self):
        draw = np.random.default_rng(2)
        x = draw.normal(size=(120, 70))
        x[:, 5] = x[:, 4]
        path = self.write_matrix(x[:, 4] - x[:, 9] + draw.normal(size=120), x)
        self.ockham("subset", path, "-y", "y", "--inclusion", "--nested", "-o", "a.h5")
        sets = {}
        for row in self.table("credible_sets", "show", "a.h5"):
            sets.setdefault(row["set"], set()).add(row["term"])
        self.assertEqual(sets, {1: {"x9"}, 2: {"x4", "x5"}})
        twin = self.table("inclusion", "show", "a.h5")[4]
        self.assertLess(abs(twin["probability"] - 0.5), 4 * twin["error"])
        self.assertLess(twin["error"], 0.02)

    def test_fine_mapping_finds_both_signals_and_nothing_in_noise(self):
        job = ["subset", self.public_data("locus.csv.gz"), "--inclusion", "--max-size", 3]
        job += ["--criterion", "bic"]
        rows = self.table("credible_sets", *job, "-y", "trait", "--drop", "noise")
        sets = {row["term"]: row["set"] for row in rows}
        self.assertEqual({sets["s403"], sets["s653"]}, set(sets.values()))
        self.assertNotEqual(sets["s403"], sets["s653"])
        self.assertEqual(self.table("credible_sets", *job, "-y", "noise", "--drop", "trait"), [])

    def test_a_dry_run_counts_the_sum(self):
        planned = self.summary(*self.noise(40), "--dry-run", "--threads", 1)["planned_seconds"]
        self.assertGreater(planned, 2**40 * 5e-10)


if __name__ == "__main__":
    unittest.main()
