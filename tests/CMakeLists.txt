find_package(GTest REQUIRED)
include(GoogleTest)

tenweld_precompiled_header(gtest)
# Tests spend their time in the library; optimising them only slows the build.
target_compile_options(precompiled_gtest PRIVATE -O0)
target_link_libraries(precompiled_gtest PRIVATE GTest::gmock)

# The reference interpreter and the random programs, which several folders use.
file(GLOB proof_sources CONFIGURE_DEPENDS reference/*.cpp random_programs/*.cpp)
list(FILTER proof_sources EXCLUDE REGEX "(_test|/main)\\.cpp$")
add_library(proof STATIC ${proof_sources})
target_include_directories(proof PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(proof PRIVATE -O1)
tenweld_unity(proof)
target_link_libraries(proof PUBLIC tenweld)

# tenweld_tests(FOLDER) builds tests/FOLDER/*.cpp into the program FOLDER_tests.
function(tenweld_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(REMOVE_ITEM sources ${proof_sources} ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/main.cpp)
  add_executable(${folder}_tests ${sources})
  target_include_directories(${folder}_tests PRIVATE ${PROJECT_SOURCE_DIR})
  tenweld_use_precompiled(${folder}_tests gtest)
  target_compile_options(${folder}_tests PRIVATE -O0)
  target_link_libraries(${folder}_tests PRIVATE tenweld GTest::gmock GTest::gtest_main ${ARGN})
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES LABELS ${folder})
endfunction()

add_test(NAME Package.AnOutsideProjectBuildsAgainstIt
         COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/package
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/package/run.cmake)
set_tests_properties(Package.AnOutsideProjectBuildsAgainstIt PROPERTIES LABELS package)

tenweld_tests(runtime)
tenweld_tests(formats)
add_subdirectory(formats/programs)
tenweld_tests(ir)
tenweld_tests(reference proof)
tenweld_tests(compiler proof)
tenweld_tests(random_programs proof)
add_executable(random_programs random_programs/main.cpp)
target_link_libraries(random_programs PRIVATE proof)
tenweld_tests(kernel_shape proof)
target_compile_definitions(kernel_shape_tests PRIVATE GOLDEN_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/kernel_shape/golden")
add_custom_target(refresh_golden
  COMMAND ${CMAKE_COMMAND} -E env TENWELD_REFRESH_GOLDEN=1 $<TARGET_FILE:kernel_shape_tests> --gtest_filter=Golden.*)
add_subdirectory(prelude)
tenweld_tests(prelude prelude_testing)
tenweld_tests(api)
add_subdirectory(docs)
