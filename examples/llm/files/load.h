// The path may be a Hugging Face folder, a GGUF file or one of llama2.c's. Both functions throw FormatError
// or FileError, naming the file and the cause.
#pragma once

#include "files/reading.h"
#include "model.h"
#include "text/vocabulary.h"

namespace llm {

Model load_model(const Path& path);
// From a model's path, or from a tokenizer.json or a tokenizer.bin.
Vocabulary load_vocabulary(const Path& path);

// For load.cpp.
Model read_hugging_face_model(const Path& folder);
Vocabulary read_hugging_face_vocabulary(const Path& tokenizer_json);
Model read_gguf_model(const Path& path);
Vocabulary read_gguf_vocabulary(const Path& path);
bool is_llama2c_model(std::string_view file);
Model read_llama2c_model(const MappedBytes& file);
Vocabulary read_llama2c_vocabulary(std::string_view file);

}  // namespace llm
