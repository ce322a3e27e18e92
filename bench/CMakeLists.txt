find_package(benchmark REQUIRED)

add_library(limit_probes OBJECT limits.cpp)
target_include_directories(limit_probes PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(limit_probes PRIVATE -ffp-contract=fast)
target_link_libraries(limit_probes PUBLIC tenweld)

add_executable(limits print_limits.cpp)
target_link_libraries(limits PRIVATE limit_probes)

add_executable(benchmarks kernels.cpp overheads.cpp)
tenweld_use_precompiled(benchmarks standard)
target_link_libraries(benchmarks PRIVATE limit_probes benchmark::benchmark_main)
