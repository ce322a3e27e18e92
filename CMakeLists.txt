cmake_minimum_required(VERSION 3.25)
project(tenweld VERSION 0.1.0 LANGUAGES C CXX)

option(TENWELD_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-semantic-interposition)

find_package(fmt REQUIRED)

add_library(tenweld SHARED)
add_library(tenweld::tenweld ALIAS tenweld)
target_link_libraries(tenweld PUBLIC fmt::fmt)
target_link_options(tenweld PRIVATE -Wl,-Bsymbolic-functions)

include(cmake/layer.cmake)
add_subdirectory(ir)
add_subdirectory(compiler)
add_subdirectory(runtime)
add_subdirectory(api)

if(TENWELD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
