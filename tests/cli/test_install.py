"""The installed program, library and package, used outside the checkout."""

import os
import re
import shutil
import subprocess
import unittest

from harness import BUILD, MPI_ENVIRONMENT, ROOT, Case


@unittest.skipIf(os.environ.get("OCKHAM_SANITIZE"), "a sanitized build is not installed")
class Installed(Case):
    def shell(self, *words, **env):
        done = subprocess.run(
            [str(word) for word in words],
            cwd=self.folder,
            env={**os.environ, **MPI_ENVIRONMENT, **env},
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def install(self):
        prefix = self.folder / "prefix"
        self.shell("cmake", "--install", BUILD, "--prefix", prefix)
        return prefix

    def assert_example_output(self, output):
        # The response is 2 water + 3 nitrogen, give or take 0.1.
        self.assertRegex(output, r"\* RSS +0\.0\d+  water \+ nitrogen\n")

    def assert_runs_the_main_job(self, prefix):
        job = prefix / "share/ockham/jobs/prostate-subset.yaml"
        output = self.shell("mpirun", "--oversubscribe", "-n", 2, prefix / "bin/ockham", "run", job)
        self.assertIn("lcavol + lweight", output)
        self.assertTrue((self.folder / "prostate-subset.h5").exists())

    def test_program_runs_a_shipped_job(self):
        self.assert_runs_the_main_job(self.install())

    def test_example_builds_with_pkg_config(self):
        prefix = self.install()
        folder = next(prefix.glob("**/pkgconfig"))
        flags = self.shell(
            "pkg-config", "--cflags", "--libs", "ockham", PKG_CONFIG_PATH=str(folder)
        )
        self.shell("cc", ROOT / "examples/best_subset.c", "-o", "example", *flags.split())
        self.assert_example_output(self.shell("./example", LD_LIBRARY_PATH=str(folder.parent)))

    def test_example_builds_with_cmake(self):
        prefix = self.install()
        source = prefix / "share/ockham/examples"
        self.shell("cmake", "-S", source, "-B", "example", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.shell("cmake", "--build", "example")
        self.assert_example_output(self.shell("example/best_subset"))
        self.assertEqual(self.shell("example/predict"), "24.0\n23.0\n")

    def test_library_exports_exactly_the_public_functions(self):
        headers = "".join(path.read_text() for path in (ROOT / "include/ockham").iterdir())
        declared = set(re.findall(r"^OCK_PUBLIC [^(]*?(ock_\w+)\(", headers, re.MULTILINE))
        symbols = self.shell("nm", "-D", "--defined-only", BUILD / "libockham.so")
        self.assertEqual(set(re.findall(r" T (ock_\w+)", symbols)), declared)

    def test_completion_offers_commands_options_and_words(self):
        script = self.install() / "share/bash-completion/completions/ockham"
        for typed, offered in [
            ("sub", "subset"),
            ("lasso data.csv --rel", "--relax"),
            ("step data.csv --direction ba", "backward"),
        ]:
            complete = (
                f"source {script}; COMP_WORDS=(ockham {typed}); COMP_CWORD={len(typed.split())};"
                '_ockham; echo "${COMPREPLY[@]}"'
            )
            self.assertEqual(self.shell("bash", "-c", complete).split(), [offered])

    @unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "dpkg-dev is not installed")
    def test_debian_package_runs_the_main_job(self):
        self.shell("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", "package")
        package = next((self.folder / "package").glob("*.deb"))
        self.assertIn("libhdf5", self.shell("dpkg-deb", "--field", package, "Depends"))
        self.shell("dpkg-deb", "--extract", package, "root")
        self.assertIn(".TH OCKHAM", (self.folder / "root/usr/share/man/man1/ockham.1").read_text())
        self.assert_runs_the_main_job(self.folder / "root/usr")
