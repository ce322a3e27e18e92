include(${PROJECT_SOURCE_DIR}/cmake/clang.cmake)
find_package(Threads REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

tenweld_layer(runtime USES ir)
target_link_libraries(tenweld_runtime PRIVATE tenweld::clang Threads::Threads ${XXHASH_LIBRARY})
# The pool's workers live as long as the process, so their code must too.
target_link_options(tenweld PRIVATE -Wl,-z,nodelete)
# See fork.cpp.
target_link_options(tenweld PRIVATE LINKER:--wrap=__cxa_guard_acquire,--wrap=__cxa_guard_release,--wrap=__cxa_guard_abort)
# Cached plans are keyed by it.
target_link_options(tenweld PRIVATE -Wl,--build-id=sha1)
target_compile_definitions(tenweld_runtime PRIVATE TENWELD_VERSION="${PROJECT_VERSION}")
