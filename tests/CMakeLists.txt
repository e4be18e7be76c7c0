# unit/NAME.c is a cmocka program, and cli/test_NAME.py drives the built program as a user would.
pkg_check_modules(CMOCKA QUIET IMPORTED_TARGET cmocka)
if(NOT CMOCKA_FOUND)
  message(STATUS "cmocka is not installed, so the tests are not built")
  return()
endif()

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC EXCLUDE_FROM_ALL ${support})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC OCK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC ockham_static PkgConfig::CMOCKA)
add_custom_target(tests)

set(environment OCKHAM_DATA=${OCKHAM_DATA} OCKHAM_BUILD=${PROJECT_BINARY_DIR}
                OCKHAM_MPI=$<BOOL:${OCKHAM_MPI}>
                OCKHAM_SANITIZE=${OCKHAM_SANITIZE} OMP_WAIT_POLICY=passive PYTHONDONTWRITEBYTECODE=1)

set(unit_seconds 300)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  set(unit_seconds 3000)
endif()
file(GLOB units CONFIGURE_DEPENDS unit/*.c)
if(NOT OCKHAM_MPI)
  list(FILTER units EXCLUDE REGEX "/embedded\\.c$")
endif()
foreach(source IN LISTS units)
  cmake_path(GET source STEM name)
  add_executable(test_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(test_${name} PRIVATE test_support)
  add_dependencies(tests test_${name})
  add_test(NAME unit.${name} COMMAND test_${name})
  set_tests_properties(unit.${name} PROPERTIES LABELS unit TIMEOUT ${unit_seconds}
                       ENVIRONMENT "${environment}")
endforeach()

add_subdirectory(fuzz)

# Debian's h5py and numpy belong to the system's interpreter.
find_program(OCKHAM_PYTHON python3 HINTS /usr/bin)
file(GLOB scripts CONFIGURE_DEPENDS cli/test_*.py)
if(NOT OCKHAM_MPI)
  list(FILTER scripts EXCLUDE REGEX "/test_(hosts|ranks|scalapack|slurm)\\.py$")
endif()
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM module)
  string(REPLACE test_ "" name ${module})
  add_test(NAME cli.${name} COMMAND ${OCKHAM_PYTHON} -m unittest -v ${module}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set_tests_properties(cli.${name} PROPERTIES LABELS cli TIMEOUT 600 ENVIRONMENT "${environment}")
endforeach()
