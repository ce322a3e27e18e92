// A libFuzzer target for the readers. Whatever they accept must lie in the file, and where there is a writer,
// survive being rewritten.
#include <algorithm>
#include <cstdlib>

#include "formats/npy.h"
#include "formats/safetensors.h"

namespace {

using namespace tenweld::formats;

void require(bool holds) {
  if (!holds) std::abort();
}

bool same_tensor(const Entry& a, const Entry& b) {
  return a.name == b.name && a.dtype == b.dtype && a.shape == b.shape && a.bytes == b.bytes;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  Contents contents;
  try {
    contents = read_contents({data, size});
  } catch (const tenweld::FormatError&) {
    return 0;
  }
  for (const Entry& entry : contents.entries) {
    require(entry.bytes.size() == byte_count(entry));
    require(entry.bytes.empty() || (entry.bytes.begin() >= data && entry.bytes.end() <= data + size));
    if (entry.blocks) require(entry.shape.back() % layout_of(*entry.blocks).bytes == 0);
  }
  if (contents.format == tenweld::FileFormat::gguf) return 0;
  std::string rewritten = contents.format == tenweld::FileFormat::npy
                              ? npy_header(contents.entries.front())
                              : safetensors_header(contents.entries, contents.metadata);
  for (const Entry& entry : contents.entries) rewritten += entry.bytes;
  const Contents again = read_contents(rewritten);
  require(again.metadata == contents.metadata);
  require(std::ranges::is_permutation(again.entries, contents.entries, same_tensor));
  return 0;
}
