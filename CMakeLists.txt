cmake_minimum_required(VERSION 4.4)
project(tenweld VERSION 0.1.0 LANGUAGES C CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Tenweld needs GCC 16, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
                      "Set CC and CXX to name it, and delete ${PROJECT_BINARY_DIR}.")
endif()

option(TENWELD_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TENWELD_BUILD_PYTHON "Build the Python package; it needs nanobind and NumPy" OFF)
option(TENWELD_BUILD_BENCHMARKS "Build the benchmarks" ${TENWELD_BUILD_TESTS})
option(TENWELD_UNITY_BUILD "Compile several files at a time; off, one edit rebuilds less" ON)
set(TENWELD_SANITIZE "" CACHE STRING "What -fsanitize takes, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-semantic-interposition)
# These misfire on std::variant, on lookups by a temporary key, and on files that are compiled in a batch.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-dangling-reference;-Wno-subobject-linkage>")
if(TENWELD_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -fno-omit-frame-pointer")
  add_compile_options(-fsanitize=${TENWELD_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${TENWELD_SANITIZE})
endif()

include(GNUInstallDirs)
# Ahead of the PATH, where a conda environment offers an ONNX and a fmt that were made for other libraries.
list(APPEND CMAKE_PREFIX_PATH /usr/local /usr)
find_package(fmt REQUIRED)

add_library(tenweld SHARED)
add_library(tenweld::tenweld ALIAS tenweld)
target_link_libraries(tenweld PUBLIC fmt::fmt)
target_compile_features(tenweld PUBLIC cxx_std_23)
target_link_options(tenweld PRIVATE -Wl,-Bsymbolic-functions)

include(cmake/install.cmake)
include(cmake/precompile.cmake)
include(cmake/unity.cmake)
include(cmake/layer.cmake)
add_subdirectory(ir)
add_subdirectory(compiler)
add_subdirectory(runtime)
add_subdirectory(api)
add_subdirectory(formats)

if(NOT SKBUILD)
  add_subdirectory(cli)
endif()

if(TENWELD_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(TENWELD_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()

if(TENWELD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  add_subdirectory(examples)
endif()
