"""The report: its figures, its sentence, and the files that it writes."""

import html
import json
import os
import random
import re
import shutil
import subprocess
import unittest
import urllib.parse
from xml.etree import ElementTree

from harness import PROSTATE, Case

TRAINING = [PROSTATE, "-y", "lpsa", "--train", "train"]
SWEEP = ["--n", 40, "--p", 6, "--nonzero", 2, "--snr", "1,4", "--rho", "0,0.5", "--replicates", 8]
AWKWARD = ["<script>alert(1)</script>", "a&amp;'b'", "]]><!--", "体重" * 30, "%23#?", "W" * 60]

# Appended to a page, it writes what the browser made of each figure into the title.
PROBE = """<script>
const images = [...document.querySelectorAll('a[download]')].map(
    link => Object.assign(new Image(), {src: link.href}));
const outside = (box, frame) => box.left < frame.left || box.right > frame.right ||
    box.top < frame.top || box.bottom > frame.bottom;
onload = () => document.title = JSON.stringify([...document.querySelectorAll('svg')].map(
    (svg, index) => ({
        drawn: svg.getBoundingClientRect().height > 100,
        saved: images[index].naturalWidth,
        clipped: [...svg.querySelectorAll('text')].filter(text =>
            outside(text.getBoundingClientRect(), svg.getBoundingClientRect())).length})));
</script>"""


def figures_of(page):
    found = re.findall(r"<figure id='(.*?)'>\n(<svg.*?</svg>\n)", page, re.DOTALL)
    return dict(found)


def labels_of(svg):
    return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]


def headline_of(page):
    sentence = re.search(r"<p class='headline'>(.*?)</p>", page).group(1)
    return html.unescape(re.sub("</?b>", "", sentence))


class Report(Case):
    def page(self, *job):
        self.ockham(*job, "-o", "result.h5", "--overwrite")
        self.ockham("report", "result.h5", "-o", "page.html")
        return (self.folder / "page.html").read_text()

    def awkward_data(self):
        draw = random.Random(1)
        columns = {name: [draw.gauss(0, 1) for _ in range(40)] for name in AWKWARD}
        columns["<y>"] = [
            sum(row) + draw.gauss(0, 1) for row in zip(*columns.values(), strict=True)
        ]
        return [self.write_columns("<i>.csv", columns), "-y", "<y>"]

    def test_each_command_gets_its_figures_and_sentence(self):
        cases = [
            (["fit", *TRAINING], "coefficients calibration residuals", "has 8 coefficients"),
            (["step", *TRAINING], "criteria terms steps", "lcavol, lweight, lbph and svi."),
            (["subset", *TRAINING, "--inclusion"], "criteria terms inclusion", "chosen by BIC"),
            (["lasso", *TRAINING, "--rule", "1se"], "paths validation", "one-standard-error"),
            (["ridge", *TRAINING], "paths validation", "10-fold cross-validation at λ"),
            (["screen", *TRAINING], "manhattan qq", "Of 8 terms tested against lpsa"),
            (["stability", *TRAINING, "--method", "step"], "inclusion", "resamples: lcavol"),
            (["compare", *TRAINING, "--methods", "fit,step"], "methods", "Of 2 methods"),
            (
                ["simulate", *SWEEP, "--methods", "fit,step"],
                "sweep-error sweep-f1 bias-variance",
                "2 methods on 4",
            ),
            (
                ["simulate", "--curve", "0,1,2", "--degrees", "1,2", "--n", 20, "--sigma", 1],
                "bias-variance bands",
                "on 2",
            ),
        ]
        for job, names, words in cases:
            with self.subTest(job[0]):
                page = self.page(*job)
                self.assertLessEqual(set(names.split()), figures_of(page).keys())
                self.assertIn(words, headline_of(page))
                self.assertIn(f"command: {job[0]}", page)
                for svg in figures_of(page).values():
                    self.assertGreater(len(labels_of(svg)), 3)

    def test_effects_and_the_methods_paragraph_follow_the_job(self):
        binary = [PROSTATE, "-y", "svi", "--drop", "train", "--cv", 5]
        page = self.page("step", *binary)
        figures = figures_of(page)
        rows = sorted(self.table("coefficients", "show", "result.h5")[1:], key=lambda row: row["p"])
        terms = [row["term"] for row in rows]
        self.assertEqual([x for x in labels_of(figures["coefficients"]) if x in terms], terms)
        auc = self.table("performance", "show", "result.h5")[0]["estimate"]
        self.assertIn(f"held-out rows: AUC {auc:.2f}", labels_of(figures["roc"]))
        self.assertNotIn(f"{rows[0]['naive_p']:.2g}", page)
        for words in ("chosen by AIC", "conditional on the selected model", "5-fold"):
            self.assertIn(words, page.partition("methods-text")[2])
        page = self.page("step", *binary, "--inference", "none")
        self.assertNotIn("coefficients", figures_of(page))
        self.assertNotIn("P-values", page)

    def test_marks_lie_where_the_tables_say(self):
        figures = figures_of(self.page("subset", *TRAINING, "--cv", 10))
        models = self.table("models", "show", "result.h5")
        labels = labels_of(figures["validation"])
        for rule in ["min", "1se"]:
            size = next(row["size"] for row in models if row[f"cv_{rule}"])
            self.assertIn(f"{rule}: size {size:.0f}", labels)
        dots = ElementTree.fromstring(figures["validation"]).findall("{*}circle[@r='4']")
        heights = [float(dot.get("cy")) for dot in dots]
        slope = (heights[-1] - heights[0]) / (models[-1]["cv"] - models[0]["cv"])
        self.assertLess(slope, 0)
        for height, row in zip(heights, models, strict=True):
            self.assert_close(height, heights[0] + slope * (row["cv"] - models[0]["cv"]), 0, 0.2)

    def test_a_screen_without_hits_still_shows_its_threshold(self):
        page = self.page("screen", *TRAINING, "--level", 8e-30)
        self.assertIn("None is significant. The line is the threshold", page)
        self.assertIn("30", labels_of(figures_of(page)["manhattan"]))

    def test_a_dry_run_writes_nothing(self):
        self.ockham("fit", *TRAINING, "-o", "r.h5")
        self.ockham("report", "r.h5", "-o", "r.html", "--figures", "figures", "--dry-run")
        self.assertEqual([path.name for path in self.folder.iterdir()], ["r.h5"])

    def test_flags_are_shown(self):
        data = self.write_columns("line.csv", {"x": range(9), "y": range(0, 18, 2)})
        self.assertRegex(self.page("fit", data, "-y", "y"), "class='warning'>.*perfect fit")

    def test_names_stay_text(self):
        for command in ["subset", "lasso", "screen"]:
            page = self.page(command, *self.awkward_data())
            self.assertNotRegex(page, "<script|<y>|<i>|<!--")
            labels = [label for svg in figures_of(page).values() for label in labels_of(svg)]
            self.assertTrue(command == "screen" or set(AWKWARD[:3]) <= set(labels))

    def test_saved_figures_are_those_of_the_page(self):
        page = self.page("lasso", *self.awkward_data())
        self.assertEqual(self.ockham("report", "result.h5").stdout, page)
        self.ockham("report", "result.h5", "--figures", "figures")
        saved = {path.stem: path.read_text() for path in (self.folder / "figures").iterdir()}
        links = re.findall(r"download='(.*?)\.svg' href=\"data:.*?,(.*?)\"", page)
        self.assertEqual(saved, figures_of(page))
        self.assertEqual(saved, {name: urllib.parse.unquote(link) for name, link in links})

    def test_other_files_are_left_alone(self):
        self.page("fit", *TRAINING)
        mine = self.write("mine.html", "<p>mine</p>")
        self.refused("--overwrite", "report", "result.h5", "-o", mine)
        self.assertEqual(mine.read_text(), "<p>mine</p>")
        self.refused("input", "report", "result.h5", "-o", "result.h5", "--overwrite", status=2)
        self.refused("not an Ockham result", "report", PROSTATE, "-o", "page.html")
        self.ockham("report", "result.h5", "-o", mine, "--overwrite")
        self.assertIn("<svg", mine.read_text())

    @unittest.skipUnless(shutil.which("chromium"), "chromium is not on the PATH")
    def test_a_browser_draws_and_saves_every_figure(self):
        page = self.page("subset", *self.awkward_data(), "--cv", 5, "--inclusion")
        probed = re.sub("<meta http-equiv.*\n", "", page).replace("</body>", PROBE)
        flags = [
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-sync",
            "--disable-background-networking",
            "--disable-component-update",
            "--dump-dom",
        ]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        address = self.write("probed.html", probed).as_uri()
        command = ["chromium", *flags, f"--user-data-dir={self.folder / 'profile'}", address]
        shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
        found = json.loads(re.search("<title>(.*?)</title>", shown.stdout).group(1))
        self.assertEqual(found, [{"drawn": True, "saved": 760, "clipped": 0}] * 7)
