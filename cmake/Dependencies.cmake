# Finds every library and names all the missing ones at once. Each is reached through the
# interface target ockham_dependencies.
find_package(PkgConfig REQUIRED)
find_package(OpenMP COMPONENTS C)
find_package(ZLIB)
set(HDF5_PREFER_PARALLEL ${OCKHAM_MPI})
find_package(HDF5 1.10.7 COMPONENTS C) # for H5Pset_file_locking

add_library(ockham_dependencies INTERFACE)
set(ockham_missing "")

macro(ockham_use found target description)
  if(${found})
    target_link_libraries(ockham_dependencies INTERFACE ${target})
  else()
    list(APPEND ockham_missing "${description}")
  endif()
endmacro()

# Looks where pkg-config points and then in CMAKE_PREFIX_PATH, since modules often lack .pc files.
function(ockham_find name description)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "HEADER" "LIBRARIES;MODULES")
  if(arg_MODULES)
    pkg_search_module(PC_${name} QUIET ${arg_MODULES})
  endif()
  if(arg_HEADER)
    find_path(${name}_INCLUDE_DIR ${arg_HEADER} HINTS ${PC_${name}_INCLUDE_DIRS} ENV CPATH)
  endif()
  if(arg_LIBRARIES)
    find_library(${name}_LIBRARY NAMES ${arg_LIBRARIES}
                 HINTS ${PC_${name}_LIBRARY_DIRS} ENV LIBRARY_PATH)
  endif()
  if((arg_HEADER AND NOT ${name}_INCLUDE_DIR) OR (arg_LIBRARIES AND NOT ${name}_LIBRARY))
    set(ockham_missing ${ockham_missing} "${description}" PARENT_SCOPE)
    return()
  endif()
  target_include_directories(ockham_dependencies SYSTEM INTERFACE ${${name}_INCLUDE_DIR})
  target_link_libraries(ockham_dependencies INTERFACE ${${name}_LIBRARY})
endfunction()

ockham_use(OpenMP_C_FOUND OpenMP::OpenMP_C "OpenMP")
if(OCKHAM_MPI)
  find_package(MPI COMPONENTS C)
  ockham_use(MPI_C_FOUND MPI::MPI_C "MPI (libopenmpi-dev), unless you pass -DOCKHAM_MPI=OFF")
  ockham_use(HDF5_FOUND hdf5::hdf5 "HDF5 1.10.7 or later (libhdf5-openmpi-dev)")
  ockham_find(SCALAPACK "ScaLAPACK (libscalapack-openmpi-dev)"
              LIBRARIES scalapack-openmpi scalapack MODULES scalapack-openmpi scalapack)
else()
  if(HDF5_IS_PARALLEL)
    set(HDF5_FOUND OFF)
  endif()
  ockham_use(HDF5_FOUND hdf5::hdf5 "a serial HDF5, 1.10.7 or later (libhdf5-dev)")
endif()
ockham_use(ZLIB_FOUND ZLIB::ZLIB "zlib (zlib1g-dev)")
ockham_find(BLAS "CBLAS (libopenblas-openmp-dev)" HEADER cblas.h
            LIBRARIES openblas flexiblas blas MODULES openblas flexiblas blas)
ockham_find(LAPACKE "LAPACKE (liblapacke-dev)" HEADER lapacke.h
            LIBRARIES lapacke openblas flexiblas MODULES lapacke)
ockham_find(YAML "libyaml (libyaml-dev)" HEADER yaml.h LIBRARIES yaml MODULES yaml-0.1)
ockham_find(HTSLIB "htslib (libhts-dev)" HEADER htslib/vcf.h LIBRARIES hts MODULES htslib)
ockham_find(XXHASH "xxHash (libxxhash-dev)" HEADER xxhash.h LIBRARIES xxhash MODULES libxxhash)
ockham_find(UTF8PROC "utf8proc (libutf8proc-dev)" HEADER utf8proc.h LIBRARIES utf8proc
            MODULES libutf8proc)
ockham_find(RMATH "standalone Rmath (r-mathlib)" HEADER Rmath.h LIBRARIES Rmath MODULES libRmath)
ockham_find(RANDOM123 "Random123 (librandom123-dev)" HEADER Random123/philox.h)
target_link_libraries(ockham_dependencies INTERFACE m ${CMAKE_DL_LIBS})

if(ockham_missing)
  list(JOIN ockham_missing "\n  " ockham_missing)
  message(FATAL_ERROR "Ockham needs these libraries (Debian package in brackets). Load their "
                      "modules, or add their prefixes to CMAKE_PREFIX_PATH:\n  ${ockham_missing}")
endif()
