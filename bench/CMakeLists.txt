find_package(benchmark REQUIRED)

add_executable(limits print_limits.cpp)
target_link_libraries(limits PRIVATE limit_probes)

add_executable(benchmarks kernels.cpp overheads.cpp)
tenweld_use_precompiled(benchmarks standard)
target_link_libraries(benchmarks PRIVATE limit_probes benchmark::benchmark_main)
