// Bad files and interrupted saves. test_interchange.py compares good files with NumPy's and safetensors' own.
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <tenweld/tenweld.h>

#include <csignal>

#include "tests/runtime/support.h"
#include "tests/temporary_folder.h"

namespace tenweld {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string npy(const std::string& header, const std::string& data = "") {
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + data;
}

std::string npy_of(const std::string& type, const std::string& shape, const std::string& data = "") {
  return npy(fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}\n", type, shape), data);
}

std::string safetensors(const std::string& header, const std::string& data = "") {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

std::string record(const std::string& name, const std::string& shape, const std::string& offsets) {
  return fmt::format(R"("{}":{{"dtype":"U8","shape":{},"data_offsets":{}}})", name, shape, offsets);
}

class Files : public testing::Test {
 protected:
  TensorFile load_bytes(const std::string& bytes) {
    write_file(path, bytes);
    return load(path, Storage::copied);
  }
  void expect_refused(const std::string& bytes, const std::string& cause) {
    EXPECT_THAT([&] { load_bytes(bytes); },
                ThrowsMessage<FormatError>(testing::AllOf(HasSubstr(path), HasSubstr(cause))));
  }
  [[nodiscard]] auto file_count() const { return std::distance(fs::directory_iterator(folder.path()), {}); }

  TemporaryFolder folder;
  std::string path = folder.path() / "file";
};

TEST_F(Files, NpyFromOtherWritersLoads) {
  const Tensor x = load_bytes(npy(R"({"shape":(1L, 2L),"fortran_order":False,"descr":">u2"})", "\1\0\0\7"s));
  EXPECT_EQ(x.shape(), Shape({1, 2}));
  EXPECT_THAT(x.to_vector<std::uint16_t>(), ElementsAre(256, 7));
  EXPECT_EQ(sum(load_bytes(npy_of("'|b1'", "(3,)", "\0\2\xff"s))).item<int>(), 2);
}

TEST_F(Files, NpyThatLiesIsRefused) {
  expect_refused(npy_of("'<f4'", "(1000000000000,)", "1234"), "takes 4000000000000 bytes, but 4 follow");
  expect_refused(npy_of("'<f4'", "(1,)", "12345678"), "takes 4 bytes, but 8 follow");
  expect_refused(npy_of("'<f4'", "(4294967296, 4294967296)"), "too large");
  expect_refused(npy_of("'<f4'", "(0, 4611686018427387904)"), "too large");
  expect_refused(npy_of("'<f4'", "(-1,)"), "should have a size");
  expect_refused(npy_of("'<f4'", "(99999999999999999999,)"), "should have a size");
  expect_refused(npy_of("'|u1'", "(1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)", "x"), "more than 16 axes");
  expect_refused(npy_of("'|O'", "()"), "its dtype is \"|O\"");
  expect_refused(npy_of("'<'", "()", "12"), "its dtype is");
  expect_refused(npy_of("[('x', '<f4')]", "()"), "structured");
  expect_refused(npy("{'descr': '<f4', 'shape': ()}"), "lacks");
  expect_refused(npy("{'shape': (), 'shape': ()}"), "repeats");
  expect_refused("\x93NUMPY\4\0"s, "version is 4.0");
  expect_refused("\x93NUMPY\2\0\xff\xff\xff\xff"s, "0 of 4294967295 bytes");
}

TEST_F(Files, SafetensorsThatLiesIsRefused) {
  const auto one = [](const std::string& shape, const std::string& offsets) {
    return safetensors("{" + record("a", shape, offsets) + "}", "12");
  };
  const auto two = [](const std::string& name, const std::string& offsets) {
    return safetensors("{" + record("a", "[1]", "[0,1]") + "," + record(name, "[1]", offsets) + "}", "12");
  };
  EXPECT_EQ(load_bytes(two("b", "[1,2]"))["b"].item<int>(), '2');
  expect_refused(two("b", "[0,1]"), "belongs at [1, 2]");
  expect_refused(two("b", "[2,3]"), "belongs at [1, 2]");
  expect_refused(two("a", "[1,2]"), "repeats \"a\"");
  expect_refused(one("[3]", "[0,2]"), "belongs at [0, 3]");
  expect_refused(one("[2]", "[0]"), "lies at [0]");
  expect_refused(one("[1]", "[0,1]"), "belong to no tensor");
  expect_refused(one("[1000000000000]", "[0,1000000000000]"), "cut short");
  expect_refused(one("[4294967296,4294967296]", "[0,0]"), "too large");
  for (const char* shape : {"[-2]", "[2.0]", "[[2]]", "2", "\"2\"", "null", "{}", "[18446744073709551615]"}) {
    expect_refused(one(shape, "[0,2]"), "not a list of sizes");
  }
  expect_refused(safetensors(R"({"a":{"dtype":"F8_E4M3"}})"), "is \"F8_E4M3\"");
  expect_refused(safetensors(R"({"a":{"dtype":"U8"}})"), "has no shape");
  expect_refused(safetensors(R"({"a":[]})"), "not an object");
  expect_refused(safetensors(R"({"__metadata__":{"k":1}})"), "not a string");
  expect_refused(safetensors("{\"\xff\":{}}"), "not JSON");
  expect_refused(safetensors(R"({"a":{"x":)" + std::string(1 << 20, '[')), "not JSON");
  expect_refused("\xff\xff\xff\xff\xff\xff\xff\xff{}", "the most is 100000000");
}

TEST_F(Files, SafetensorsMayHaveUnknownFieldsAndNullMetadata) {
  const TensorFile file = load_bytes(safetensors(
      R"({"__metadata__":null,"a":{"x":{"shape":[1,{}]},"dtype":"U8","shape":[],"data_offsets":[0,1]}} )",
      "\5"));
  EXPECT_EQ(file.only().item<int>(), 5);
  EXPECT_THAT([&] { (void)file.at("b"); }, ThrowsMessage<FormatError>(HasSubstr("no tensor is named \"b\"")));
}

TEST_F(Files, EveryPrefixIsRefused) {
  const Tensor x = tensor({1.0F, 2.0F});
  save(path, x);
  const std::string as_npy = read_file(path);
  save(path, {{"x", x}, {"y", x}}, {{"key", "value"}});
  for (const std::string& whole : {as_npy, read_file(path)}) {
    for (std::size_t length = 0; length < whole.size(); ++length) expect_refused(whole.substr(0, length), "");
  }
}

TEST_F(Files, OtherKindsOfFileAreNamed) {
  expect_refused("PK\3\4 and so on", "zip archive");
  expect_refused("version https://git-lfs.github.com/spec/v1\n", "Git LFS");
  expect_refused("1,2,3\n", "not npy, safetensors or GGUF");
  EXPECT_THAT([&] { load(path + "-absent"); },
              ThrowsMessage<FileError>(HasSubstr("file-absent: No such file")));
  EXPECT_THAT([&] { load(folder.path()); }, ThrowsMessage<FileError>(HasSubstr("Is a directory")));
  const std::string pipe = folder.path() / "pipe";
  mkfifo(pipe.c_str(), S_IRWXU);
  EXPECT_THAT([&] { load(pipe); }, ThrowsMessage<FileError>(HasSubstr("not a regular file")));
  EXPECT_THAT([&] { save(pipe, Tensor(1)); }, ThrowsMessage<FileError>(HasSubstr("not a regular file")));
}

TEST_F(Files, LoadedTensorsOutliveTheirFile) {
  save(path, {{"x", tensor({1, 2})}});
  const Tensor mapped = load(path);
  EXPECT_THAT(read_file("/proc/self/maps"), HasSubstr(path));
  save(path, mapped + 10);
  const Tensor copied = load(path);
  write_file(path, "rewritten in place");
  EXPECT_THAT(mapped.to_vector<int>(), ElementsAre(1, 2));
  EXPECT_THAT(copied.to_vector<int>(), ElementsAre(11, 12));
}

TEST_F(Files, AnInterruptedSaveLeavesTheOldFileWhole) {
  save(path, tensor({1, 2}));
  const std::string old = read_file(path);
  const Tensor large = tensor(std::vector<float>(10000));
  // Past this size a write fails, as on a full disk, after a signal that may end the process.
  const auto save_with_little_room = [&](void (*on_signal)(int)) {
    return runtime::succeeds(runtime::start_child([&] {
      const rlimit little_room{1000, 1000};
      setrlimit(RLIMIT_FSIZE, &little_room);
      std::signal(SIGXFSZ, on_signal);
      return testing::Value([&] { save(path, large); }, testing::Throws<FileError>());
    }));
  };
  EXPECT_TRUE(save_with_little_room(SIG_IGN));
  EXPECT_EQ(file_count(), 1);
  EXPECT_FALSE(save_with_little_room([](int /*signal*/) { raise(SIGKILL); }));
  EXPECT_EQ(read_file(path), old);
}

TEST_F(Files, ARefusedSaveChangesNothing) {
  write_file(path, "old");
  const Tensor x = tensor({1.0F});
  EXPECT_THROW(save(path, x.astype(bf16)), TypeError);
  EXPECT_THROW(save(path, {{"__metadata__", x}}), ValueError);
  EXPECT_THROW(save(path, {{"\xff", x}}), ValueError);
  EXPECT_THROW(save(path, take(x, tensor({5}))), IndexError);
  EXPECT_THROW(save(path + ".npy", {{"x", x}}), ValueError);
  EXPECT_THROW(save(path + ".safetensors", x), ValueError);
  EXPECT_THROW(save(path + "\0.npy"s, x), ValueError);
  EXPECT_THROW(save(path + "-absent/x.npy", x), FileError);
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Files, SavingKeepsLinksAndPermissions) {
  write_file(path, "old");
  fs::permissions(path, fs::perms(0660));
  const fs::path link = folder.path() / "link";
  fs::create_symlink("file", link);
  save(link, transpose(tensor({1, 2, 3, 4}, {2, 2})));
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_EQ(fs::status(path).permissions(), fs::perms(0660));
  EXPECT_THAT(load(path).only().to_vector<int>(), ElementsAre(1, 3, 2, 4));
}

}  // namespace
}  // namespace tenweld
