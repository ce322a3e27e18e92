# tenweld_unity(TARGET) compiles the target's files in batches, each from one folder. Most of GCC's time goes to the
# same templates in every file, so that is three times as fast. Private names must differ within a folder.
function(tenweld_unity target)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    math(EXPR batch "(0${seen_${folder}}) / 12")
    math(EXPR seen_${folder} "0${seen_${folder}} + 1")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${batch})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TENWELD_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
endfunction()
