# The presets build with the Clang that Tenweld links, and its lld: about twice as fast as GCC and GNU ld.
include(${CMAKE_CURRENT_LIST_DIR}/llvm_root.cmake)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TENWELD_LLVM_ROOT)
set(CMAKE_C_COMPILER ${TENWELD_LLVM_ROOT}/bin/clang)
set(CMAKE_CXX_COMPILER ${TENWELD_LLVM_ROOT}/bin/clang++)
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT -fuse-ld=lld)
endforeach()
