// The C of a few kernels, so that a review shows what a change to the compiler does to it.
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "tests/kernel_shape/traced.h"

namespace tenweld::proof {
namespace {

std::map<std::string, Program> golden_programs() {
  const Dim batch("batch");
  return {
      {"embedding", traced([](const Tensors& x) { return Tensors{embedding(x[0], x[1])}; },
                           {{f32, {1000, 64}}, {i64, {batch}}})},
      {"rms_norm", traced([](const Tensors& x) { return Tensors{rms_norm(x[0], x[1])}; },
                          {{f32, {256, 768}}, {f32, {768}}})},
      {"matmul_relu", traced([](const Tensors& x) { return Tensors{relu(matmul(x[0], x[1]))}; },
                             {{f32, {240, 128}}, {f32, {128, 64}}})},
  };
}

TEST(Golden, KernelsAreAsRecorded) {
  for (const auto& [name, program] : golden_programs()) {
    const std::string text = source(compiler::compile(program.graph, {ir::portable_targets()[1]}));
    const std::string path = GOLDEN_FOLDER "/" + name + ".c";
    if (std::getenv("TENWELD_REFRESH_GOLDEN") != nullptr) std::ofstream(path) << text;
    std::ifstream file(path);
    EXPECT_TRUE(text == std::string(std::istreambuf_iterator(file), {}))
        << path
        << " is out of date. Refresh it, and read the diff: cmake --build build --target refresh_golden";
  }
}

TEST(Golden, KernelsCompileWithGccForEveryTarget) {
  for (const ir::Target& target : ir::portable_targets()) {
    const std::string command =
        "gcc -x c -std=gnu11 -O1 -Wall -Werror -Wno-psabi -S -o /dev/null - -march=" + target.name;
    for (const auto& [name, program] : golden_programs()) {
      // NOLINTNEXTLINE(bugprone-command-processor)
      FILE* const gcc = popen(command.c_str(), "w");
      ASSERT_NE(gcc, nullptr);
      std::fputs(source(compiler::compile(program.graph, {target})).c_str(), gcc);
      EXPECT_EQ(pclose(gcc), 0) << name << " on " << target.name;
    }
  }
}

}  // namespace
}  // namespace tenweld::proof
