# shellcheck shell=bash disable=SC2030,SC2031 # each part sets its own environment
# The parts of ./check that test the Python and R packages.

language_packages=(python3-pandas python3-sklearn mypy r-base-core r-cran-lintr r-cran-matrix
    r-cran-survival)
installer_packages=(python3-build python3-pip python3-setuptools python3-wheel r-cran-remotes)

# Debian's Python packages belong to the system's interpreter.
python=/usr/bin/python3

# Prints the path of an empty folder, with an R profile whose only repository is empty too. R would
# otherwise ask CRAN for its index.
new_folder() {
    local folder=$PWD/build-check/$1
    rm -rf "$folder"
    mkdir -p "$folder/src/contrib"
    touch "$folder/src/contrib/PACKAGES"
    echo "options(repos = c(CRAN = 'file://$folder'))" >"$folder/profile.R"
    echo "$folder"
}

# Usage: check_bindings BUILD_FOLDER, whose library and program they use.
check_bindings() (
    install_packages "${language_packages[@]}"
    local root=$PWD folder
    folder=$(new_folder bindings)
    export OCKHAM_LIBRARY=$root/$1/libockham.so OCKHAM_PROGRAM=$root/$1/ockham
    export OMP_WAIT_POLICY=passive PYTHONDONTWRITEBYTECODE=1 R_PROFILE_USER=$folder/profile.R

    step "The Python package"
    $python -m mypy --cache-dir build-check/mypy bindings/python/ockham setup.py bench/*.py
    PYTHONPATH=bindings/python $python -m unittest discover -s bindings/python/tests

    step "The R package"
    grep -qx "Version: $("$OCKHAM_PROGRAM" --version | grep -oE '[0-9.]+' | head -1)" \
        bindings/r/DESCRIPTION || { echo "bindings/r/DESCRIPTION has another version" && exit 1; }
    Rscript -e 'print(lints <- lintr::lint_package("bindings/r")); quit(status = length(lints) > 0)'
    Rscript -e 'print(lints <- lintr::lint_dir("bench")); quit(status = length(lints) > 0)'
    cd "$folder" || exit
    R CMD build "$root/bindings/r" >/dev/null
    R CMD check --no-manual ockham_*.tar.gz >log 2>&1 || true
    grep -E '^Status: (OK|[0-9]+ NOTEs?)$' log || { cat log && exit 1; }
)

# Both print the size of the prostate data's best subset.
run_in_python() {
    PYTHONPATH=$1 $python -c 'import ockham, sys
print(int(ockham.subset(sys.argv[1], "lpsa", train="train").summary["size"]))' "$2"
}

run_in_r() {
    R_LIBS=$1 Rscript -e 'cat(ockham::ockham(commandArgs(TRUE), "lpsa", "subset",
                                             train = "train")[["summary"]][["size"]])' "$2"
}

# Builds the library four times. The git URL gives the last commit.
check_installs() (
    install_packages "${language_packages[@]}" "${installer_packages[@]}"
    local root=$PWD folder source
    local pip=("$python" -m pip install --quiet --no-index --no-build-isolation --no-deps)
    folder=$(new_folder packages)
    unset OCKHAM_LIBRARY
    export R_PROFILE_USER=$folder/profile.R
    cd "$folder" || exit
    mkdir r-built r-git

    step "Python, from a built package and from a git URL"
    $python -m build --sdist --no-isolation --outdir . "$root" >/dev/null
    "${pip[@]}" --target python-built ockham-*.tar.gz
    "${pip[@]}" --target python-git "git+file://$root"

    step "R, from a built package and from a git URL"
    R CMD build "$root/bindings/r" >/dev/null
    R CMD INSTALL --library=r-built ockham_*.tar.gz >/dev/null
    Rscript -e 'remotes::install_git(commandArgs(TRUE), subdir = "bindings/r", lib = "r-git",
                                     git = "external", dependencies = FALSE)' "file://$root" >/dev/null

    for source in built git; do
        [[ $(run_in_python "python-$source" "$root/jobs/prostate.csv") == 2 ]]
        [[ $(run_in_r "r-$source" "$root/jobs/prostate.csv") == 2 ]]
    done
)
