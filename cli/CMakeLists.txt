find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# The machine's limits, which the benchmarks use too.
add_library(limit_probes OBJECT ${PROJECT_SOURCE_DIR}/bench/limits.cpp)
target_include_directories(limit_probes PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(limit_probes PRIVATE -ffp-contract=fast)
target_link_libraries(limit_probes PUBLIC tenweld)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tenweld_cli ${sources})
target_link_libraries(tenweld_cli PRIVATE limit_probes CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(tenweld_cli PRIVATE TENWELD_VERSION="${PROJECT_VERSION}")
# Parsing arguments takes no time, and optimising the parser does.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
tenweld_use_precompiled(tenweld_cli standard)
tenweld_unity(tenweld_cli)
set_target_properties(tenweld_cli PROPERTIES OUTPUT_NAME tenweld INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
install(TARGETS tenweld_cli)
