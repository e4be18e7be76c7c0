"""Chooses regression models: best subsets, stepwise search, the lasso, ridge and screening.

    fit = ockham.subset(frame, "y", max_size=10)
    fit.tables["models"], fit.summary["loss"], fit.predict(new)

Each function takes the options of the program's command of that name as keywords.
"""

from ._commands import command as _command
from ._commands import options, predict, report, run, show, simulate, write_job
from ._job import Progress
from ._library import OckhamError, OckhamWarning
from ._library import c as _c
from ._result import Result, load

__version__: str = _c.ock_version().decode()

fit = _command("fit")
subset = _command("subset")
step = _command("step")
lasso = _command("lasso")
ridge = _command("ridge")
screen = _command("screen")
stability = _command("stability")
compare = _command("compare")

__all__ = [
    "OckhamError",
    "OckhamWarning",
    "Progress",
    "Result",
    "compare",
    "fit",
    "lasso",
    "load",
    "options",
    "predict",
    "report",
    "ridge",
    "run",
    "screen",
    "show",
    "simulate",
    "stability",
    "step",
    "subset",
    "write_job",
]
