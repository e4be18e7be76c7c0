#!/bin/sh
# Usage: build_library.sh SOURCE BUILD_FOLDER FILE
# Builds the library without MPI for the Python and R packages, and copies it to FILE. CMAKE_ARGS
# holds more options for CMake. OCKHAM_LIBRARY names a library that is built already.
set -eu
library=${OCKHAM_LIBRARY:-}
if [ -z "$library" ]; then
    # shellcheck disable=SC2086
    cmake -S "$1" -B "$2" -DOCKHAM_MPI=OFF -DOCKHAM_TESTS=OFF ${CMAKE_ARGS:-}
    cmake --build "$2" --target ockham_shared --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
    library=$2/libockham.so
fi
mkdir -p "$(dirname "$3")"
cp -L "$library" "$3"
