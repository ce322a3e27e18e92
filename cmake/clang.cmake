# Defines tenweld::clang. Clang's own CMake package is no use here: it fails unless every Clang tool is installed.
include(${CMAKE_CURRENT_LIST_DIR}/llvm_root.cmake)
find_library(clang_library clang-cpp PATHS ${TENWELD_LLVM_ROOT}/lib NO_DEFAULT_PATH NO_CACHE REQUIRED)
find_library(llvm_library LLVM PATHS ${TENWELD_LLVM_ROOT}/lib NO_DEFAULT_PATH NO_CACHE REQUIRED)

add_library(tenweld::clang INTERFACE IMPORTED GLOBAL)
target_include_directories(tenweld::clang INTERFACE ${TENWELD_LLVM_ROOT}/include)
target_link_libraries(tenweld::clang INTERFACE ${clang_library} ${llvm_library})
