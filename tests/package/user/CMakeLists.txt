# A user's project. tools/package/check.sh copies it, with the programs, out of the checkout.
cmake_minimum_required(VERSION 3.16)
project(user C CXX Fortran)
set(CMAKE_CXX_STANDARD 17)

find_package(heddle 0.1 REQUIRED COMPONENTS fortran OPTIONAL_COMPONENTS mpi lab)

add_executable(readme readme.c)
target_link_libraries(readme heddle::heddle)
add_executable(scan scan.cpp)
target_link_libraries(scan heddle::heddle)
add_executable(norm norm.f90)
target_link_libraries(norm heddle::fortran)

if(heddle_mpi_FOUND)
  file(WRITE "${CMAKE_BINARY_DIR}/ranks.c" "#include <heddle/mpi.h>\nint main(void) { return heddle_mpi_stop(0); }\n")
  add_executable(ranks "${CMAKE_BINARY_DIR}/ranks.c")
  target_link_libraries(ranks heddle::mpi)
endif()

enable_testing()
if(heddle_lab_FOUND)
  add_executable(study study.c)
  target_link_libraries(study heddle::lab)
  add_test(NAME study COMMAND study)
endif()
foreach(program readme scan norm)
  add_test(NAME ${program} COMMAND ${program})
endforeach()
