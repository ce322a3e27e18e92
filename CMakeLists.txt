cmake_minimum_required(VERSION 3.25)
project(tenweld VERSION 0.1.0 LANGUAGES C CXX)

option(TENWELD_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TENWELD_BUILD_PYTHON "Build the Python package; it needs nanobind and NumPy" OFF)
option(TENWELD_BUILD_BENCHMARKS "Build the benchmarks" ${TENWELD_BUILD_TESTS})
set(TENWELD_SANITIZE "" CACHE STRING "What -fsanitize takes, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-semantic-interposition)
# Clang reports what libstdc++ 12 does inside std::stable_sort.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
if(TENWELD_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -fno-omit-frame-pointer")
  # Generated kernels carry no type signature for -fsanitize=function to check.
  add_compile_options(-fsanitize=${TENWELD_SANITIZE} -fno-sanitize=function -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${TENWELD_SANITIZE})
endif()

include(GNUInstallDirs)
find_package(fmt REQUIRED)

add_library(tenweld SHARED)
add_library(tenweld::tenweld ALIAS tenweld)
target_link_libraries(tenweld PUBLIC fmt::fmt)
target_compile_features(tenweld PUBLIC cxx_std_20)
target_link_options(tenweld PRIVATE -Wl,-Bsymbolic-functions)

include(cmake/install.cmake)
include(cmake/precompile.cmake)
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
