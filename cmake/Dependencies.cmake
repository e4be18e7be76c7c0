# Finds every library and names all the missing ones at once. Each is reached through the
# interface target ockham_dependencies.
find_package(PkgConfig REQUIRED)
find_package(OpenMP COMPONENTS C)
find_package(MPI COMPONENTS C)
find_package(ZLIB)
set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 COMPONENTS C)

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
ockham_use(MPI_C_FOUND MPI::MPI_C "MPI (libopenmpi-dev)")
ockham_use(HDF5_FOUND hdf5::hdf5 "HDF5 (libhdf5-openmpi-dev)")
ockham_use(ZLIB_FOUND ZLIB::ZLIB "zlib (zlib1g-dev)")
ockham_find(BLAS "CBLAS (libopenblas-openmp-dev)" HEADER cblas.h
            LIBRARIES openblas flexiblas blas MODULES openblas flexiblas blas)
ockham_find(LAPACKE "LAPACKE (liblapacke-dev)" HEADER lapacke.h
            LIBRARIES lapacke openblas flexiblas MODULES lapacke)
ockham_find(SCALAPACK "ScaLAPACK (libscalapack-openmpi-dev)"
            LIBRARIES scalapack-openmpi scalapack MODULES scalapack-openmpi scalapack)
ockham_find(YAML "libyaml (libyaml-dev)" HEADER yaml.h LIBRARIES yaml MODULES yaml-0.1)
ockham_find(XXHASH "xxHash (libxxhash-dev)" HEADER xxhash.h LIBRARIES xxhash MODULES libxxhash)
ockham_find(UTF8PROC "utf8proc (libutf8proc-dev)" HEADER utf8proc.h LIBRARIES utf8proc
            MODULES libutf8proc)
ockham_find(RMATH "standalone Rmath (r-mathlib)" HEADER Rmath.h LIBRARIES Rmath MODULES libRmath)
ockham_find(RANDOM123 "Random123 (librandom123-dev)" HEADER Random123/philox.h)
target_link_libraries(ockham_dependencies INTERFACE m)

if(ockham_missing)
  list(JOIN ockham_missing "\n  " ockham_missing)
  message(FATAL_ERROR "Ockham needs these libraries (Debian package in brackets). Load their "
                      "modules, or add their prefixes to CMAKE_PREFIX_PATH:\n  ${ockham_missing}")
endif()

include(CheckSymbolExists)
set(CMAKE_REQUIRED_INCLUDES ${BLAS_INCLUDE_DIR})
set(CMAKE_REQUIRED_LIBRARIES ${BLAS_LIBRARY})
check_symbol_exists(openblas_set_num_threads cblas.h OCKHAM_OPENBLAS)
if(OCKHAM_OPENBLAS)
  target_compile_definitions(ockham_dependencies INTERFACE OCK_OPENBLAS)
endif()
