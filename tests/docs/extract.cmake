# cmake -D PAGES=... -D OUTPUT=... -P extract.cmake
# Makes a test of each ```cpp block in the pages. The ```text block right after it is what it must print.
set(tests "#include <gtest/gtest.h>\n#include <tenweld/tenweld.h>\n#include <print>\n\nnamespace tw = tenweld;\n")
foreach(page ${PAGES})
  cmake_path(GET page STEM topic)
  file(READ ${page} rest)
  set(number 0)
  while(rest MATCHES "```cpp\n([^`]*)```\n+(```text\n([^`]*)```)?(.*)")
    math(EXPR number "${number} + 1")
    string(APPEND tests
           "\nTEST(Docs, ${topic}_${number}) {\n  testing::internal::CaptureStdout();\n${CMAKE_MATCH_1}"
           "  EXPECT_EQ(testing::internal::GetCapturedStdout(), R\"printed(${CMAKE_MATCH_3})printed\");\n}\n")
    set(rest "${CMAKE_MATCH_4}")
  endwhile()
endforeach()
file(WRITE ${OUTPUT} "${tests}")
