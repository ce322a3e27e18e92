#include "files/load.h"

namespace llm {
namespace {

// A folder's weights or config stand for the folder.
std::optional<Path> hugging_face_folder(const Path& path) {
  if (is_directory(path)) return path;
  if (exists(path) && (path.extension() == ".safetensors" || path.filename() == "config.json"))
    return path.parent_path();
  return {};
}

// llama2.c's files have no magic word. The GGUF reader names what else a file may be.
bool is_gguf(const Path& path, std::string_view file) {
  return file.starts_with("GGUF") || path.extension() == ".gguf" || file.starts_with("PK\3\4") ||
         file.starts_with("version https://git-lfs");
}

}  // namespace

Model load_model(const Path& path) {
  return reading(path, [&] {
    if (const auto folder = hugging_face_folder(path)) return read_hugging_face_model(*folder);
    const MappedBytes file(path);
    if (is_gguf(path, file.bytes)) return read_gguf_model(path);
    if (file.bytes.starts_with("24ka"))
      refuse("it is one of llama2.c's later exports; export it with --version 0");
    if (!is_llama2c_model(file.bytes))
      refuse("it is not a Hugging Face folder, a GGUF file or a llama2.c model");
    return read_llama2c_model(file);
  });
}

Vocabulary load_vocabulary(const Path& path) {
  if (const auto folder = hugging_face_folder(path)) return load_vocabulary(*folder / "tokenizer.json");
  return reading(path, [&] {
    if (path.extension() == ".json") return read_hugging_face_vocabulary(path);
    const MappedBytes file(path);
    if (is_gguf(path, file.bytes)) return read_gguf_vocabulary(path);
    if (path.extension() == ".model")
      refuse("SentencePiece's own format is not supported; give a tokenizer.json");
    if (!is_llama2c_model(file.bytes)) return read_llama2c_vocabulary(file.bytes);
    // llama2.c itself looks in the working directory.
    const Path beside = Path(path).replace_filename("tokenizer.bin");
    const Path tokenizer = exists(beside) ? beside : beside.filename();
    if (!exists(tokenizer)) refuse("there is no tokenizer.bin beside it; give its path with -z");
    return reading(tokenizer, [&] { return read_llama2c_vocabulary(MappedBytes(tokenizer).bytes); });
  });
}

}  // namespace llm
