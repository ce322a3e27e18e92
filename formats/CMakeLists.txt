find_package(nlohmann_json REQUIRED)

tenweld_layer(formats USES api)
target_link_libraries(tenweld_formats PRIVATE nlohmann_json::nlohmann_json)
