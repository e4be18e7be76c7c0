cmake_minimum_required(VERSION 3.20)
project(examples LANGUAGES C)

find_package(ockham 0.2 REQUIRED)
foreach(example best_subset predict)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE ockham::ockham)
endforeach()
