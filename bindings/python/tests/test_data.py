"""Every kind of input gives NumPy's least squares, and a mistake gives an error that names it."""

import tracemalloc

import numpy as np
import ockham
import pandas as pd
import scipy.sparse
from numpy.testing import assert_allclose
from support import Case, draw, least_squares


class Inputs(Case):
    def test_layouts_and_types(self):
        X, y = draw(columns=20)
        X = np.floor(np.abs(X) * 3)
        expected = least_squares(X, y)
        frame, sparse = pd.DataFrame(X), scipy.sparse.coo_matrix(X)
        halves = np.tile(sparse.data / 2, 2), (np.tile(sparse.row, 2), np.tile(sparse.col, 2))
        forms = [X.astype(name) for name in ("f4", ">f8", "i8", "u2", "i1", "O")]
        forms += [X, np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], X.tolist()]
        forms += [frame, frame.astype("Int64"), frame.astype({0: "i4", 19: "f4"})]
        forms += [
            frame.astype(pd.SparseDtype(float, 0)),
            sparse.tocsr(),
            sparse.tocsc().astype("i2"),
        ]
        for index, form in enumerate([*forms, scipy.sparse.coo_matrix(halves)]):
            with self.subTest(index):
                fit = ockham.fit(form, y)
                assert_allclose(fit.coef, expected, atol=1e-10)
                assert_allclose(fit.predict(form), expected[0] + X @ expected[1:], atol=1e-10)

    def test_doubles_are_not_copied_by_the_package(self):
        X, y = draw(rows=10_000, columns=20)
        pieces = pd.DataFrame({f"c{j}": X[:, j].copy() for j in range(20)}, copy=False)
        for form in (X, np.asfortranarray(X), pd.DataFrame(X), pieces):
            tracemalloc.start()
            ockham.fit(form, y, dry_run=True)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            self.assertLess(peak, X.nbytes / 4)

    def test_factors_flags_and_gaps(self):
        X, y = draw()
        group = np.array(["lo", "hi", "é"] * 40)
        frame = pd.DataFrame({"x": X[:, 0], "g": pd.Categorical(group, ["lo", "é", "hi"])})
        frame["f"] = pd.array(X[:, 1] > 0, dtype="boolean")
        frame["t"] = pd.array(np.where(X[:, 2] > 0, "b", "a"), dtype="string")
        for row, name in enumerate(frame):
            frame.loc[row, name] = None
        design = np.column_stack([X[:, 0], group == "é", group == "hi", X[:, 1:3] > 0])
        with self.assertLogs("ockham") as logs:
            fit = ockham.fit(frame, y)
        self.assertIn("4", logs.output[0])
        assert_allclose(fit.coef, least_squares(design[4:], y[4:]))
        self.assertEqual(list(np.isnan(fit.predict(frame.iloc[:5, ::-1]))), [True] * 4 + [False])
        masked = np.ma.masked_array(X, X > 2)
        complete = (X <= 2).all(axis=1)
        assert_allclose(ockham.fit(masked, y).coef, least_squares(X[complete], y[complete]))

    def test_columns_given_as_values(self):
        X, y = draw()
        fit = ockham.fit(X[:, :2], y, offset=X[:, 2], weights=np.ones(120))
        expected = least_squares(X[:, :2], y - X[:, 2])
        found = fit.predict(X[:, :2], offset=X[:, 3])
        assert_allclose(found, expected[0] + X[:, :2] @ expected[1:] + X[:, 3])
        tested = ockham.fit(X, y, test=(X[:7], y[:7]))
        assert_allclose(tested.summary["test_error"], np.mean((y - tested.predict(X))[:7] ** 2))

    def test_the_response_is_never_a_predictor(self):
        X, y = draw()
        frame = pd.DataFrame({"y": X[:, 0], "z": y})
        assert_allclose(ockham.fit(frame, frame["z"]).coef, least_squares(X[:, 0], y))
        assert_allclose(ockham.fit(frame[["y"]], y).coef, least_squares(X[:, 0], y))

    def test_a_frames_own_columns_keep_their_roles(self):
        X, y = draw()
        frame = pd.DataFrame({"x": X[:, 0], "o": X[:, 1], "t": X[:, 2] > 0, "y": y})
        fit = ockham.fit(frame, frame["y"], offset=frame["o"], train=frame["t"])
        rows = X[:, 2] > 0
        assert_allclose(fit.coef, least_squares(X[rows, 0], (y - X[:, 1])[rows]))
        tests = ockham.screen(frame, frame[["y", "o"]]).tables["tests"]
        self.assertEqual(list(tests["response"]), ["y", "y", "o", "o"])

    def test_numbered_columns_keep_their_numbers(self):
        X, y = draw()
        frame = pd.DataFrame(np.column_stack([X, y]))
        assert_allclose(ockham.fit(frame, 4, drop=[0]).coef, least_squares(X[:, 1:], y))
        fit = ockham.fit(frame.iloc[:, 1:3], y)
        assert_allclose(fit.predict(frame), fit.predict(X[:, 1:3]))

    def test_na_values_apply_in_memory(self):
        X, y = draw()
        group = np.arange(120) % 2
        frame = pd.DataFrame(
            {"a": X[:, 0], "b": X[:, 1].astype(str), "g": np.where(group, "v", "u")}
        )
        frame.loc[0, "a"], frame.loc[1, "b"], frame.loc[2, "g"] = -99, "?", "?"
        design = np.column_stack([X[:, :2], group])
        fit = ockham.fit(frame, y, na_values=[-99, "?"])
        expected = least_squares(design[3:], y[3:])
        assert_allclose(fit.coef, expected)
        assert_allclose(
            fit.predict(frame[:4]), [np.nan] * 3 + [expected[0] + design[3] @ expected[1:]]
        )
        self.assertEqual(frame["a"][0], -99)

    def test_predictions_take_the_form_of_the_question(self):
        X, y = draw()
        frame = pd.DataFrame(X, columns=list("abcd"))
        fit = ockham.fit("y ~ .", frame.assign(y=y))
        for row in (frame.iloc[1], frame.iloc[1].to_dict()):
            assert_allclose(fit.predict(row), fit.predict(frame)[1:2])
        assert_allclose(ockham.fit(X, y).predict(X[1]), fit.predict(frame)[1:2])
        classes = np.digitize(y, [-1, 1])
        self.assertGreater(
            np.mean(ockham.fit(X, classes, family="multinomial").predict(X) == classes), 0.5
        )
        cox = ockham.fit(X, np.exp(y), status=np.arange(120) % 3 > 0)
        table = ockham.predict(cox, X, times=[1, 2])
        assert_allclose(cox.predict(X, times=[1, 2]), table[["survival_1", "survival_2"]])
        self.assertIn("error rate", ockham.fit(X, y, level=0.95).notes[0])

    def test_a_sweep_takes_nested_lists(self):
        methods = ["fit", {"method": "subset", "name": "one", "max_size": 1}]
        sweep = ockham.simulate(coefficients=np.eye(2) / 3, methods=methods, replicates=2)
        self.assertEqual(set(sweep.tables["slopes"]["truth"]), {0, 1 / 3})
        self.assertEqual(list(sweep.tables["cells"]["method"]), ["fit", "one"] * 2)

    def test_mistakes(self):
        X, y = draw()
        fit = ockham.lasso(X, y)
        frame = pd.DataFrame(X, index=np.arange(120) + 5)
        for pattern, call in {
            "has 119 rows": lambda: ockham.fit(X, y[1:]),
            "5 unnamed columns": lambda: fit.predict(draw(columns=5)[0]),
            'both named "a"': lambda: ockham.fit(pd.DataFrame(X, columns=list("abca")), y),
            "another order": lambda: ockham.fit(frame, pd.Series(y, frame.index)[::-1]),
            "^`max_size` takes a whole number": lambda: ockham.subset(X, y, max_size=1.5),
            "^`top` does not apply": lambda: ockham.lasso(X, y, top=2),
            "one column": lambda: ockham.fit(X, X),
            "shape": lambda: ockham.fit(X[None], y),
            "^weights has the rows": lambda: ockham.fit(frame, y, weights=frame[0][::-1] ** 2),
            "^`extract` takes the name of a file": lambda: ockham.fit(X, y, extract=["a", "b"]),
            "^`covar` goes with": lambda: ockham.fit(scipy.sparse.csc_matrix(X), y, covar=frame),
            "^`use` names no column": lambda: ockham.fit(X, y, use=[]),
            "^`test` has no column": lambda: ockham.fit(frame, 0, test=frame[[0, 1]]),
            "not a plain number": lambda: ockham.fit({"share": ["5%", "10%"] * 60}, y),
            "complex": lambda: ockham.fit(X * 1j, y),
            "no values": lambda: ockham.fit(X[:0], y[:0]),
            "absent.h5": lambda: ockham.load(self.folder / "absent.h5"),
        }.items():
            with self.subTest(pattern), self.assertRaisesRegex(ockham.OckhamError, pattern):
                call()
        with self.assertRaisesRegex(TypeError, "did you mean `max_size`"):
            ockham.subset(X, y, max_siz=2)
        with self.assertWarnsRegex(ockham.OckhamWarning, "separat") as caught:
            ockham.fit(X, X[:, 0] > 0)
        self.assertEqual(caught.filename, __file__)
