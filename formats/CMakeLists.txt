find_package(nlohmann_json REQUIRED)

tenweld_layer(formats USES api)
target_link_libraries(tenweld_formats PRIVATE nlohmann_json::nlohmann_json)

# ONNX's package needs Protobuf's to be found first. Only its schema is used.
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
target_link_libraries(tenweld_formats PRIVATE onnx_proto)
target_link_libraries(tenweld PRIVATE onnx_proto)
