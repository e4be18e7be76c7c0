# The library: every folder of src but cli. The program and the tests link it statically.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.c)
list(FILTER sources EXCLUDE REGEX "/src/cli/[^/]*$")
if(OCKHAM_MPI)
  list(FILTER sources EXCLUDE REGEX "/src/cluster/without_mpi\\.c$")
else()
  list(FILTER sources EXCLUDE REGEX "/src/cluster/mpi/[^/]*$")
endif()
set(isa_sources ${sources})
list(FILTER isa_sources INCLUDE REGEX "_isa\\.c$")
list(FILTER sources EXCLUDE REGEX "_isa\\.c$")

add_library(ockham_internal INTERFACE)
target_include_directories(ockham_internal INTERFACE include src)
target_compile_definitions(ockham_internal INTERFACE OCK_VERSION="${PROJECT_VERSION}")
target_link_libraries(ockham_internal INTERFACE ockham_dependencies)

add_library(ockham_objects OBJECT ${sources})
target_link_libraries(ockham_objects PRIVATE ockham_internal)
set(ockham_objects $<TARGET_OBJECTS:ockham_objects>)
foreach(isa IN LISTS OCKHAM_ISAS)
  add_library(ockham_${isa} OBJECT ${isa_sources})
  target_link_libraries(ockham_${isa} PRIVATE ockham_internal)
  target_compile_options(ockham_${isa} PRIVATE ${OCKHAM_FLAGS_${isa}})
  target_compile_definitions(ockham_${isa} PRIVATE OCK_ISA=${isa})
  list(APPEND ockham_objects $<TARGET_OBJECTS:ockham_${isa}>)
endforeach()

add_library(ockham_static STATIC ${ockham_objects})
target_link_libraries(ockham_static PUBLIC ockham_internal)

file(GLOB cli_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cli/*.c)
add_executable(ockham ${cli_sources})
target_link_libraries(ockham PRIVATE ockham_static)

if(OCKHAM_TESTS)
  file(GLOB scale_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bench/scale/*.c)
  add_executable(scale EXCLUDE_FROM_ALL ${scale_sources})
  target_link_libraries(scale PRIVATE ockham_static)
  target_link_options(scale PRIVATE LINKER:--wrap=clock_gettime,--wrap=ock_loop_run,--wrap=ock_quantise)
  add_executable(call_cost EXCLUDE_FROM_ALL bench/api/main.c)
  target_link_libraries(call_cost PRIVATE ockham_static)
endif()

# What other programs link. It exports only the functions of include/ockham.
add_library(ockham_shared SHARED ${ockham_objects})
target_link_libraries(ockham_shared PRIVATE ockham_dependencies)
target_include_directories(ockham_shared INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(ockham_shared PROPERTIES OUTPUT_NAME ockham EXPORT_NAME ockham
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# For clang-tidy in ./check.
set(includes $<TARGET_PROPERTY:ockham_objects,INCLUDE_DIRECTORIES>)
set(definitions $<TARGET_PROPERTY:ockham_objects,COMPILE_DEFINITIONS>)
set(lint_flags -std=gnu17 -fopenmp ${OCKHAM_FLAGS_avx2} -DOCK_ISA=avx2 -DOCK_SOURCE_DIR="."
               -I${PROJECT_SOURCE_DIR}/tests -I$<JOIN:${includes},\n-I> -D$<JOIN:${definitions},\n-D>)
list(JOIN lint_flags "\n" lint_flags)
file(GENERATE OUTPUT lint-flags.txt CONTENT "${lint_flags}\n")
