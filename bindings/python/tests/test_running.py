"""Interrupts, progress, threads, and scikit-learn."""

import os
import signal
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import ockham
import ockham.sklearn
import pandas as pd
from numpy.testing import assert_allclose
from ockham.sklearn import LassoClassifier, LassoRegressor, SubsetClassifier, SubsetRegressor
from sklearn.linear_model import Lasso
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from support import Case, draw, least_squares


class Running(Case):
    def search_for_ever(self, **options):
        noise = np.random.default_rng(1).normal(size=(400, 151))
        ockham.subset(noise[:, 1:], noise[:, 0], max_size=75, time_limit=60, threads=1, **options)

    def test_ctrl_c_leaves_the_interpreter_usable(self):
        self.addCleanup(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        self.assertRaises(KeyboardInterrupt, self.search_for_ever)
        self.assertNotIn("ockham", [thread.name for thread in threading.enumerate()])
        X, y = draw()
        assert_allclose(ockham.fit(X, y).coef, least_squares(X, y))

    def test_a_progress_function_can_end_the_run(self):
        def stop(progress):
            raise TimeoutError(progress)

        with self.assertRaises(TimeoutError) as caught:
            self.search_for_ever(progress=stop)
        self.assertGreater(caught.exception.args[0].seconds, 0)

    def test_runs_side_by_side(self):
        cases = [draw(seed=seed) for seed in range(6)]
        with ThreadPoolExecutor(3) as pool:
            for case, fit in zip(cases, pool.map(lambda case: ockham.fit(*case), cases)):
                assert_allclose(fit.coef, least_squares(*case))


class Estimators(Case):
    def test_conventions(self):
        warnings.simplefilter("ignore")
        for name in ockham.sklearn.__all__:
            with self.subTest(name):
                cheaper = {"max_size": 3} if "Subset" in name else {"options": {"lambda_count": 8}}
                check_estimator(getattr(ockham.sklearn, name)(threads=1, **cheaper))

    def test_the_lasso_is_scikit_learns(self):
        X, y = draw()
        ours = LassoRegressor(lambda_=0.2, options={"standardize": False}).fit(X, y)
        theirs = Lasso(alpha=0.2, tol=1e-12).fit(X, y)
        assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
        assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-6)

    def test_every_feature_is_a_candidate(self):
        X, y = draw()
        frame = pd.DataFrame({"id": np.arange(120), "x": X[:, 0]})
        model = SubsetRegressor().fit(frame, y + frame["id"])
        assert_allclose(model.coef_, least_squares(frame, y + frame["id"])[1:])

    def test_a_feature_cannot_pass_for_the_intercept(self):
        X, y = draw(columns=3)
        with self.assertRaisesRegex(ockham.OckhamError, "rename"):
            SubsetRegressor().fit(pd.DataFrame(X, columns=["(Intercept)", "b", "c"]), y)

    def test_coefficients_give_the_probabilities(self):
        X, y = draw()
        frame = pd.DataFrame(X, columns=["y", "b", "c d", "e"])
        for classes in (np.where(y > 0, "b", "a"), np.digitize(y, [-1, 1]) * 5):
            for model in (SubsetClassifier(), LassoClassifier(cv=3)):
                linear = X @ model.fit(frame, classes).coef_.T + model.intercept_
                odds = np.exp(linear if linear.shape[1] > 1 else np.hstack([0 * linear, linear]))
                assert_allclose(model.predict_proba(frame), odds / odds.sum(axis=1, keepdims=True))

    def test_in_a_pipeline(self):
        pipeline = make_pipeline(StandardScaler(), SubsetRegressor())
        search = GridSearchCV(pipeline, {"subsetregressor__max_size": [1, 2]}, cv=3).fit(*draw())
        self.assertEqual(list(np.flatnonzero(search.best_estimator_[-1].coef_)), [0, 2])
