# shellcheck shell=bash
# The parts of `./check portability`. Installing MPICH or another BLAS would switch Debian's
# alternatives for the whole machine, so their packages are only unpacked, under build-check.

# At -O1, GCC takes arrays that a loop fills for uninitialised.
quick_build=(-DOCKHAM_WERROR=ON -DCMAKE_BUILD_TYPE=Debug "-DCMAKE_C_FLAGS_DEBUG=-O1 -Wno-maybe-uninitialized")

# Usage: unpack FOLDER [APT OPTION...] PACKAGE...; with those dependencies that apt would install.
unpack() {
    local root=$1 archive link
    [[ ! -e $root/unpacked ]] || return 0
    mkdir -p "$root/archives/partial"
    apt-get install -qq --download-only --reinstall --no-install-recommends -o Debug::NoLocking=1 \
        -o "Dir::Cache::archives=$root/archives" "${@:2}" >/dev/null
    for archive in "$root"/archives/*.deb; do
        dpkg -x "$archive" "$root"
    done
    rm -r "$root/archives"
    find "$root" -type l -lname '/*' | while read -r link; do
        ln -sfn "$root$(readlink "$link")" "$link"
    done
    touch "$root/unpacked"
}

with_mpich() {
    step "A build with MPICH"
    local root=$PWD/build-check/mpich-root folder=build-check/mpich triplet
    unpack "$root" mpich libmpich12 libmpich-dev libhdf5-mpich-103-1 libhdf5-mpich-dev \
        libscalapack-mpich2.2 libscalapack-mpich-dev
    triplet=$(cc -print-multiarch)
    local lib=$root/usr/lib/$triplet
    ln -sf mpiexec.hydra "$root/usr/bin/mpiexec"
    local -x PATH=$root/usr/bin:$PATH LD_LIBRARY_PATH=$lib OCKHAM_MPI_NAME=mpich
    configure "$folder" "${quick_build[@]}" -DMPI_C_LIB_NAMES=mpich \
        "-DMPI_mpich_LIBRARY=$lib/libmpich.so" \
        "-DMPI_C_COMPILER_INCLUDE_DIRS=$root/usr/include/$triplet/mpich" \
        -DHDF5_C_COMPILER_EXECUTABLE=OFF "-DHDF5_C_INCLUDE_DIR=$root/usr/include/hdf5/mpich" \
        "-DHDF5_hdf5_LIBRARY_RELEASE=$lib/libhdf5_mpich.so" \
        "-DSCALAPACK_LIBRARY=$lib/libscalapack-mpich.so"
    compile "$folder" ockham test_work test_embedded test_store >/dev/null
    [[ $("$folder/ockham" help slurm-mpi) == pmi2 ]]
    mpiexec -n 3 "$folder/tests/test_work" >/dev/null
    mpiexec -n 2 "$folder/tests/test_embedded" >/dev/null
    run_ctest "$folder" --tests-regex '^(unit.store|cli.scalapack)$'
    OCKHAM_BUILD=$folder /usr/bin/python3 -B tests/cli/every_command.py 3
}

with_clang() {
    step "Tests of an optimised build by Clang"
    configure build-check/clang -DOCKHAM_WERROR=ON -DCMAKE_C_COMPILER=clang
    compile build-check/clang all tests >/dev/null
    run_ctest build-check/clang
}

on_aarch64() {
    step "Unit tests on aarch64, under QEMU"
    install_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
    local root=$PWD/build-check/aarch64-root folder=build-check/aarch64
    local lib=$root/usr/lib/aarch64-linux-gnu
    # An apt of its own, for which nothing is installed.
    local apt=(-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State=$root/apt"
        -o "Dir::State::status=$root/apt/status" -o "Dir::Cache=$root/apt")
    mkdir -p "$root/apt/lists/partial" && touch "$root/apt/status"
    [[ -e $root/unpacked ]] || apt-get update -qq "${apt[@]}"
    unpack "$root" "${apt[@]}" libhdf5-dev libopenblas-openmp-dev liblapacke-dev libyaml-dev \
        zlib1g-dev libxxhash-dev libhts-dev libutf8proc-dev librandom123-dev r-mathlib libcmocka-dev
    local libraries=$lib:$lib/openblas-openmp:$root/lib/aarch64-linux-gnu:$root/usr/lib
    local -x PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$lib/pkgconfig:$lib/openblas-openmp/pkgconfig
    # QEMU's default processor signs pointers and has SVE, both of which are very slow to emulate.
    local -x QEMU_CPU=neoverse-n1 QEMU_LD_PREFIX=$root QEMU_SET_ENV=LD_LIBRARY_PATH=$libraries
    # The cross compiler's own C library may be older, and its headers do not mix with these.
    configure "$folder" "${quick_build[@]}" -DOCKHAM_MPI=OFF -DCMAKE_SYSTEM_NAME=Linux \
        "-DCMAKE_C_FLAGS=-isystem $root/usr/include/aarch64-linux-gnu -isystem $root/usr/include" \
        -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc \
        "-DCMAKE_SYSROOT=$root" "-DCMAKE_FIND_ROOT_PATH=$root" -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER \
        -DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64 "-DCMAKE_EXE_LINKER_FLAGS=-Wl,-rpath-link,$libraries" \
        -DHDF5_C_COMPILER_EXECUTABLE=OFF "-DHDF5_C_INCLUDE_DIR=$root/usr/include/hdf5/serial" \
        "-DHDF5_hdf5_LIBRARY_RELEASE=$lib/libhdf5_serial.so"
    compile "$folder" tests >/dev/null
    run_ctest "$folder" --label-regex unit
}

on_many_ranks() {
    step "Every command on 32 ranks"
    compile "$1" ockham >/dev/null
    OCKHAM_BUILD=$1 /usr/bin/python3 -B tests/cli/every_command.py 32
}
