file(GLOB sources CONFIGURE_DEPENDS *.cpp export/*.cpp)
foreach(source ${sources})
  cmake_path(GET source STEM program)
  add_executable(${program} ${source})
  tenweld_use_precompiled(${program} standard)
  target_link_libraries(${program} PRIVATE tenweld::tenweld)
endforeach()
find_package(ZLIB REQUIRED)
target_link_libraries(fashion_mnist PRIVATE ZLIB::ZLIB)

add_subdirectory(llm)

find_library(STB_LIBRARY stb REQUIRED)
target_link_libraries(classify_image PRIVATE ${STB_LIBRARY})

if(TENWELD_BUILD_TESTS)
  # These need no input, and fail if their own check does.
  foreach(program demo embedding matmul randn symbolic_shapes)
    add_test(NAME example.${program} COMMAND ${program})
    set_tests_properties(example.${program} PROPERTIES LABELS examples)
  endforeach()
endif()
