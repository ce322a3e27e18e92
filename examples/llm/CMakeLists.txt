find_package(CLI11 REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(nlohmann_json REQUIRED)
find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(tenweld-llm ${sources})
target_include_directories(tenweld-llm PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tenweld-llm PRIVATE tenweld::tenweld CLI11::CLI11 ICU::uc nlohmann_json::nlohmann_json
                                          ${PCRE2_LIBRARY})
# It runs once, and takes three times as long to compile when optimised.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
tenweld_use_precompiled(tenweld-llm standard)
tenweld_unity(tenweld-llm)
set_target_properties(tenweld-llm PROPERTIES INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
install(TARGETS tenweld-llm)
