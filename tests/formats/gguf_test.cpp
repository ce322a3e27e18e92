// Files are built here byte by byte, from the specification. tests/llm loads those of the gguf package.
#include <gmock/gmock.h>
#include <tenweld/gguf.h>
#include <tenweld/tenweld.h>

#include "tests/runtime/support.h"
#include "tests/temporary_folder.h"

namespace tenweld {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

template <typename... Numbers>
std::string raw(Numbers... values) {
  return (std::string(reinterpret_cast<const char*>(&values), sizeof values) + ...);
}

std::string text(const std::string& value) { return raw(value.size()) + value; }

std::string record(const std::string& name, const std::vector<std::int64_t>& sizes, int type,
                   std::uint64_t offset) {
  std::string bytes = text(name) + raw(static_cast<int>(sizes.size()));
  for (const std::int64_t size : sizes) bytes += raw(size);
  return bytes + raw(type, offset);
}

std::string gguf(const std::vector<std::string>& keys, const std::vector<std::string>& records,
                 const std::string& data = "", std::size_t alignment = 32) {
  std::string bytes = "GGUF" + raw(3, records.size(), keys.size());
  for (const std::string& key : keys) bytes += key;
  for (const std::string& tensor : records) bytes += tensor;
  return bytes + std::string(-bytes.size() % alignment, '\0') + data;
}

class Gguf : public testing::Test {
 protected:
  GgufFile loaded(const std::string& bytes) {
    write_file(path, bytes);
    return load_gguf(path, Storage::copied);
  }
  void expect_refused(const std::string& bytes, const std::string& cause) {
    EXPECT_THAT([&] { loaded(bytes); },
                testing::ThrowsMessage<FormatError>(testing::AllOf(HasSubstr(path), HasSubstr(cause))));
  }

  TemporaryFolder folder;
  std::string path = folder.path() / "file";
  // A q8_0 block is an f16 scale, here 0.5, and 32 codes.
  std::string good = gguf({text("general.alignment") + raw(4, 64), text("name") + raw(8) + text("loom")},
                          {record("plain", {3, 2}, 0, 0), record("blocks", {32}, 8, 64)},
                          raw(1.F, 2.F, 3.F, 4.F, 5.F, 6.F) + std::string(40, '\0') +
                              raw(std::uint16_t{0x3800}) + std::string(32, '\xfd'),
                          64);
};

TEST_F(Gguf, MetadataKeepsItsTypes) {
  const GgufMetadata expected{{"u8", std::int64_t{200}},
                              {"i16", std::int64_t{-2}},
                              {"u32", std::int64_t{0xffffffff}},
                              {"f32", 0.5},
                              {"flag", true},
                              {"words", std::vector<std::string>{"a", ""}},
                              {"ids", std::vector<std::int64_t>{-1, 7}},
                              {"none", std::vector<double>{}}};
  const GgufFile file =
      loaded(gguf({text("u8") + raw(0, std::uint8_t{200}), text("i16") + raw(3, std::int16_t{-2}),
                   text("u32") + raw(4, -1), text("f32") + raw(6, 0.5F), text("flag") + raw(7, true),
                   text("words") + raw(9, 8, 2L) + text("a") + text(""), text("ids") + raw(9, 5, 2L, -1, 7),
                   text("none") + raw(9, 12, 0L)},
                  {}));
  EXPECT_EQ(file.metadata, expected);
}

TEST_F(Gguf, TensorsAreRowMajorAndStayQuantised) {
  const GgufFile file = loaded(good);
  EXPECT_THAT(std::get<Tensor>(file.tensors.at("plain"))[1].to_vector<float>(), ElementsAre(4, 5, 6));
  const auto& blocks = std::get<Quantized>(file.tensors.at("blocks"));
  EXPECT_EQ(blocks.format(), BlockFormat::q8_0);
  EXPECT_EQ(blocks.shape(), Shape{32});

  const TensorFile plain = load(path);
  EXPECT_EQ(plain["blocks"].to_vector<float>(), std::vector<float>(32, -1.5));
  EXPECT_EQ(plain.metadata, (Metadata{{"general.alignment", "64"}, {"name", "loom"}}));
}

TEST_F(Gguf, EveryShorterFileIsRefused) {
  for (std::size_t length = 0; length < good.size(); ++length) expect_refused(good.substr(0, length), "");
}

TEST_F(Gguf, ADamagedFileGetsItsCause) {
  const std::string data(128, '\0');
  expect_refused("GGUF" + raw(1, 0L, 0L), "version 1");
  expect_refused("GGUF" + raw(3 << 24, 0L, 0L), "big-endian");
  expect_refused("GGUF" + raw(3, 1L << 60, 0L), "claims 1152921504606846976 tensors");
  expect_refused(gguf({text("k") + raw(9, 8, 1L << 40)}, {}), "\"k\", it claims 1099511627776 items");
  expect_refused(gguf({text("k") + raw(8, -1L)}, {}), "cut short");
  expect_refused(gguf({text("k") + raw(13, 0)}, {}), "no value has the type 13");
  expect_refused(gguf({text("k") + raw(4, 0), text("k") + raw(4, 1)}, {}), "repeats \"k\"");
  expect_refused(gguf({text("general.alignment") + raw(4, 0)}, {}), "general.alignment");
  expect_refused(gguf({}, {record("a", {256}, 10, 0)}, data), "\"a\" has the type Q2_K");
  expect_refused(gguf({}, {record("a", {33}, 8, 0)}, data), "whole blocks of 32");
  expect_refused(gguf({}, {record("a", {1L << 40, 1L << 40}, 8, 0)}, data), "too large");
  expect_refused(gguf({}, {record("a", {-1}, 0, 0)}, data), "too large");
  expect_refused(gguf({}, {record("a", {1}, 0, -32)}, data), "cut short");
  expect_refused(gguf({}, {record("a", {1}, 0, 4)}, data), "not a multiple of 32");
  expect_refused(gguf({}, {record("a", {9}, 0, 0), record("b", {1}, 0, 32)}, data), "\"b\" overlaps");
  expect_refused(gguf({}, {record("a", {1}, 0, 0), record("a", {1}, 0, 32)}, data), "two tensors are named");
}

}  // namespace
}  // namespace tenweld
