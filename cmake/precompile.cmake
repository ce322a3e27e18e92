# Most of a file's compile time goes to the standard, fmt and GoogleTest headers, so they are compiled once.
# A compiler cache can't share objects between checkouts that way, so a launcher turns it off.
if(CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()
set(precompiled_folder ${CMAKE_CURRENT_LIST_DIR}/precompiled)

# tenweld_precompiled_header(NAME) makes the target precompiled_NAME, which holds precompiled/NAME.h.
function(tenweld_precompiled_header name)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
  add_library(precompiled_${name} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cpp)
  target_precompile_headers(precompiled_${name} PRIVATE ${precompiled_folder}/${name}.h)
  target_link_libraries(precompiled_${name} PRIVATE fmt::fmt)
endfunction()

# tenweld_use_precompiled(TARGET NAME). The target must have the header's optimisation level.
function(tenweld_use_precompiled target name)
  if(CMAKE_DISABLE_PRECOMPILE_HEADERS)
    return()
  endif()
  target_precompile_headers(${target} REUSE_FROM precompiled_${name})
  # Programs would get -fPIE, and need a copy of their own.
  target_compile_options(${target} PRIVATE $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-fPIC>)
endfunction()

tenweld_precompiled_header(standard)
