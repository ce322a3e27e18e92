# Defines tenweld::clang. Clang's own CMake package is no use here: it fails unless every Clang tool is installed.
find_path(TENWELD_LLVM_ROOT include/clang/CodeGen/CodeGenAction.h PATHS /usr/lib/llvm-22 /usr/lib/llvm-19
          NO_DEFAULT_PATH DOC "Where Clang's and LLVM's headers and shared libraries are installed")
if(NOT TENWELD_LLVM_ROOT)
  message(FATAL_ERROR
    "Tenweld needs the Clang and LLVM libraries, version 22 or 19. On Debian or Ubuntu:\n"
    "  apt-get install libclang-cpp22-dev libclang-22-dev llvm-22-dev libfmt-dev libxxhash-dev \\\n"
    "    nlohmann-json3-dev zlib1g-dev libonnx-dev libprotobuf-dev python3-dev\n"
    "If they are installed elsewhere than /usr/lib/llvm-N, set the CMake variable TENWELD_LLVM_ROOT.")
endif()

find_library(clang_library clang-cpp PATHS ${TENWELD_LLVM_ROOT}/lib NO_DEFAULT_PATH NO_CACHE REQUIRED)
find_library(llvm_library LLVM PATHS ${TENWELD_LLVM_ROOT}/lib NO_DEFAULT_PATH NO_CACHE REQUIRED)

add_library(tenweld::clang INTERFACE IMPORTED GLOBAL)
target_include_directories(tenweld::clang INTERFACE ${TENWELD_LLVM_ROOT}/include)
target_link_libraries(tenweld::clang INTERFACE ${clang_library} ${llvm_library})
# LLVM 19's headers include <ciso646>, of which GCC's library warns.
target_compile_options(tenweld::clang INTERFACE -Wno-cpp)
