tenweld_layer(api USES ir compiler runtime)
target_include_directories(tenweld_api PRIVATE include)
target_include_directories(tenweld PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
