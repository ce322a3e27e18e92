# tenweld_layer(NAME [USES layer...]) builds this folder into libtenweld as the target tenweld_NAME.
# A layer's include path holds links to itself and to the layers that it uses, and to nothing else, so an
# #include against the dependency rule does not compile. A layer's include/ folder is public, and installed.
function(tenweld_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" USES)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(tenweld_${name} OBJECT ${sources})
  tenweld_use_precompiled(tenweld_${name} standard)
  tenweld_unity(tenweld_${name})

  set(visible ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${visible})
  target_include_directories(tenweld_${name} PRIVATE ${visible})
  foreach(folder ${name} ${layer_USES})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${visible}/${folder} SYMBOLIC)
    if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/include)
      target_include_directories(tenweld_${name} PRIVATE ${PROJECT_SOURCE_DIR}/${folder}/include)
    endif()
  endforeach()
  target_link_libraries(tenweld_${name} PRIVATE fmt::fmt)
  target_link_libraries(tenweld PRIVATE $<BUILD_INTERFACE:tenweld_${name}>)

  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/include)
    target_include_directories(tenweld INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
    install(DIRECTORY include/ TYPE INCLUDE)
  endif()
endfunction()
