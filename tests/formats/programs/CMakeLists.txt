add_executable(copy_tensors copy_tensors.cpp)
target_link_libraries(copy_tensors PRIVATE tenweld)

# Built only on request, with its own instrumented copy of the readers.
set(readers contents.cpp gguf.cpp npy.cpp safetensors.cpp)
list(TRANSFORM readers PREPEND ${PROJECT_SOURCE_DIR}/formats/)
add_executable(fuzz_formats EXCLUDE_FROM_ALL fuzz_formats.cpp ${readers})
set_target_properties(fuzz_formats PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR})
set(instrumentation -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(fuzz_formats PRIVATE ${instrumentation} -O1)
target_link_options(fuzz_formats PRIVATE ${instrumentation})
target_link_libraries(fuzz_formats PRIVATE tenweld)
