cmake_minimum_required(VERSION 3.20)
project(ockham VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "Parallel batch engine that chooses regression models")

option(OCKHAM_MPI "Build with MPI and ScaLAPACK, for runs on several hosts" ON)
option(OCKHAM_TESTS "Build the tests, where cmocka is installed" ON)
option(OCKHAM_WERROR "Treat warnings as errors" OFF)
option(OCKHAM_FUZZ "Build the targets in tests/fuzz for libFuzzer; needs clang" OFF)
set(OCKHAM_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(OCKHAM_DATA "$ENV{OCKHAM_DATA}" CACHE PATH "Folder of public data sets that some tests use")
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)
include(cmake/Install.cmake)

if(OCKHAM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
