"""One table, saved in many ways, gives one model."""

import gzip

from harness import PROSTATE, Case

FIT = ["-y", "lpsa", "--train", "train"]


class Input(Case):
    def setUp(self):
        super().setUp()
        self.text = PROSTATE.read_text()
        self.clean = self.table("coefficients", "fit", PROSTATE, *FIT)

    def assert_same_model(self, content, *options):
        path = self.write("saved.csv", content)
        self.assertEqual(self.table("coefficients", "fit", path, *FIT, *options), self.clean)

    def test_spreadsheets_and_scripts(self):
        european = self.text.replace(",", ";").replace(".", ",").replace("\n", ";\r\n")
        self.assert_same_model("\ufeffProstate study;;\r\n;;\r\n" + european + ";;\r\n")
        self.assert_same_model("Study,of,97,men,in,the,year,1989,by,Stamey\n\n" + self.text)
        self.assert_same_model("# notes\n" + self.text.replace(",", "   "))
        self.assert_same_model(gzip.compress(self.text.replace(",", "\t").encode()))
        self.assert_same_model(self.text.replace("TRUE", "yes").replace("FALSE", "no"))

    def test_options_reach_the_reader(self):
        self.assert_same_model(self.text.encode("utf-16"), "--encoding", "UTF-16")
        self.assert_same_model(self.text.replace(",", ":"), "--separator", ":")
        self.assert_same_model("a,b,c,d,e,f,g,h,i,j\n" + self.text, "--skip", 1)
        self.refused("--encoding", "fit", self.write("wide.csv", self.text.encode("utf-16")), *FIT)
        self.refused("--decimal", "fit", PROSTATE, *FIT, "--decimal", "x", status=2)

    def test_standard_input(self):
        self.assertEqual(self.table("coefficients", "fit", "-", *FIT, stdin=self.text), self.clean)
        self.refused("standard input is empty", "fit", "-", *FIT)

    def test_a_stray_word_is_placed_by_its_line_in_the_file(self):
        lines = ["Title", "", *self.text.splitlines()]
        lines[13] = "1O.5," + lines[13].split(",", 1)[1]
        path = self.write("trial.csv", "\n".join(lines))
        self.refused(["line 14", '"lcavol"', '"1O.5"'], "fit", path, *FIT)
