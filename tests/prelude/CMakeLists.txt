# Exported C must mean the same to the C compilers that users have.
find_program(TENWELD_GCC gcc REQUIRED)
set(TENWELD_OTHER_C_COMPILERS ${TENWELD_GCC} CACHE STRING "C compilers to test the prelude with, between colons")

add_library(prelude_testing STATIC support/expected.cpp support/program.cpp support/values.cpp)
tenweld_use_precompiled(prelude_testing standard)
target_include_directories(prelude_testing PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(prelude_testing PRIVATE TENWELD_OTHER_C_COMPILERS="${TENWELD_OTHER_C_COMPILERS}")
target_link_libraries(prelude_testing PUBLIC tenweld ${CMAKE_DL_LIBS})

add_executable(ulp_sweep ulp_sweep/main.cpp)
target_link_libraries(ulp_sweep PRIVATE prelude_testing)
add_test(NAME MathFunctions.SweepNativeTarget COMMAND ulp_sweep 4099)
add_test(NAME MathFunctions.SweepBaselineTarget COMMAND ulp_sweep 8191 x86-64)
