file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/api/*.md ${PROJECT_SOURCE_DIR}/README.md)
add_custom_command(
  OUTPUT pages_test.cpp
  COMMAND ${CMAKE_COMMAND} "-DPAGES=${pages}" -DOUTPUT=pages_test.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/extract.cmake
  DEPENDS ${pages} extract.cmake
  VERBATIM)
add_executable(docs_tests pages_test.cpp)
tenweld_use_precompiled(docs_tests gtest)
target_compile_options(docs_tests PRIVATE -O0)
target_link_libraries(docs_tests PRIVATE tenweld GTest::gtest_main)
add_test(NAME docs.api COMMAND docs_tests)
set_tests_properties(docs.api PROPERTIES LABELS docs)
