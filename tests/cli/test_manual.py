"""The tutorial's commands run and print what it shows, and the manual's links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys

from harness import ROOT, Case


def words_of(text):
    return " ".join(text.split())


class Manual(Case):
    def test_tutorial(self):
        self.run_examples("tutorial.md", 11)

    def test_families(self):
        self.run_examples("families.md", 3)

    def test_each_method_s_first_example(self):
        pages = "fit subset shrink inclusion step lasso ridge screening stability choice simulate"
        for page in pages.split():
            self.run_examples(f"{page}.md", 1)

    def test_genetic_study(self):
        script = ROOT / "jobs/genetics/make_study.py"
        subprocess.run([sys.executable, script], cwd=self.folder, check=True)
        self.run_examples("genetics.md", 5, "jobs/genetics")

    def run_examples(self, name, least, jobs="jobs"):
        shutil.copytree(ROOT / jobs, self.folder, dirs_exist_ok=True)
        page = (ROOT / "docs" / name).read_text()
        examples = re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", page, re.MULTILINE)
        self.assertGreaterEqual(len(examples), least)
        for command, shown in examples:
            launcher, _, arguments = command.partition("ockham ")
            ranks = launcher.split()[-1] if launcher else None
            output = words_of(self.ockham(*shlex.split(arguments), ranks=ranks).stdout)
            for line in shown.splitlines():
                self.assertIn(words_of(line), output, command)

    def test_links(self):
        for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
            for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / name if name else page
                self.assertTrue(target.exists(), f"{page.name} links to {name}")
                if anchor:
                    titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                    anchors = [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles]
                    self.assertIn(anchor, anchors, f"{page.name} links to {name}")
