# shellcheck shell=bash
# What ./quickstart and ./check share: installing packages, and building.

build_packages=(build-essential cmake pkg-config openmpi-bin libopenmpi-dev
    libscalapack-openmpi-dev libhdf5-openmpi-dev libopenblas-openmp-dev liblapacke-dev
    libyaml-dev zlib1g-dev libxxhash-dev libhts-dev libutf8proc-dev librandom123-dev r-mathlib)

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

# Asks for a password only on a terminal, and only of someone who may use sudo.
can_sudo() {
    command -v sudo >/dev/null &&
        { sudo -n true 2>/dev/null || { [[ -t 0 ]] && id -nG | grep -qwE 'sudo|wheel|admin'; }; }
}

# Installs those of the named Debian packages that are missing. Without root or apt, the loaded
# modules have to do, and the build names whatever they lack.
install_packages() {
    command -v apt-get >/dev/null || return 0
    local package missing=() as_root=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    if ((EUID != 0)); then
        if ! can_sudo; then
            echo "Not root, so using the loaded modules in place of: ${missing[*]}" >&2
            return 0
        fi
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

require_programs() {
    local program missing=()
    for program in "$@"; do
        command -v "$program" >/dev/null || missing+=("$program")
    done
    if ((${#missing[@]} > 0)); then
        echo "Missing programs: ${missing[*]}. Load their modules, or install them." >&2
        exit 1
    fi
}

# Usage: configure FOLDER [CMAKE OPTION...]
configure() {
    install_packages "${build_packages[@]}"
    require_programs cmake make pkg-config mpirun "${CC:-cc}"
    cmake -S . -B "$@" --log-level=WARNING
}

# Usage: compile FOLDER TARGET...
compile() {
    cmake --build "$1" --parallel "$(nproc)" --target "${@:2}" | { grep -v 'Built target' || true; }
}
