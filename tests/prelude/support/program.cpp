#include "tests/prelude/support/program.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "runtime/cpu.h"

namespace tenweld::prelude_tests {
namespace {

using ir::DType;

class TemporaryFile {
 public:
  explicit TemporaryFile(const std::string& suffix)
      : path_(std::filesystem::temp_directory_path() / ("tenweld-prelude-XXXXXX" + suffix)) {
    const int descriptor = mkstemps(path_.data(), static_cast<int>(suffix.size()));
    if (descriptor < 0) throw std::runtime_error("can't create " + path_);
    close(descriptor);
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { unlink(path_.c_str()); }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

class SharedLibrary : public runtime::Code {
 public:
  SharedLibrary(const Machine& machine, const std::string& source) {
    run_compiler(machine.compiler, source,
                 fmt::format("-march={} -O1 -shared -fPIC -o '{}' -lm", machine.target.name, file_.path()));
    handle_ = dlopen(file_.path().c_str(), RTLD_NOW);
    if (handle_ == nullptr) throw std::runtime_error(dlerror());
  }
  SharedLibrary(const SharedLibrary&) = delete;
  SharedLibrary& operator=(const SharedLibrary&) = delete;
  ~SharedLibrary() override { dlclose(handle_); }

  [[nodiscard]] void* address(const std::string& name) const override { return dlsym(handle_, name.c_str()); }

 private:
  TemporaryFile file_{".so"};
  void* handle_ = nullptr;
};

bool tests_every_width() { return std::getenv("TENWELD_TEST_EVERY_WIDTH") != nullptr; }

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Machine& machine) { return stream << machine.name; }

std::vector<Machine> jit_machines() {
  std::vector<Machine> result;
  for (const ir::Target& target : ir::portable_targets()) {
    if (runtime::can_run(target)) result.push_back({target.name, target});
  }
  return result;
}

std::vector<std::string> other_compilers() {
  std::vector<std::string> programs;
  std::istringstream list(TENWELD_OTHER_C_COMPILERS);
  for (std::string program; std::getline(list, program, ':');) programs.push_back(program);
  return programs;
}

std::vector<Machine> machines() {
  const std::vector<Machine> targets = jit_machines();
  std::vector<Machine> result = targets;
  for (const Machine& machine : targets) {
    if (machine.target.instructions != ir::InstructionSet::avx2) continue;
    result.push_back({"wide", machine.target});
    result.back().target.vector_bytes = 64;
  }
  for (const std::string& compiler : other_compilers()) {
    for (const Machine& machine : targets) {
      if (&machine != &targets.back() && !tests_every_width()) continue;
      const std::string program = std::filesystem::path(compiler).filename();
      result.push_back({fmt::format("{}-{}", program, machine.name), machine.target, compiler});
    }
  }
  return result;
}

std::vector<int> lane_counts(const Machine& machine, DType dtype, int turn) {
  std::vector<int> counts{1, 2, 4, 8, 16, 32, 64};
  if (tests_every_width()) return counts;
  const int natural = machine.target.vector_bytes / ir::size_of(dtype);
  // The widest floats take long to compile, and add only one more split in half.
  std::erase_if(counts, [&](int lanes) { return lanes == natural || lanes > 4 * natural; });
  const int other = counts[(turn + static_cast<int>(dtype)) % counts.size()];
  if (machine.compiler.empty() && machine.target == jit_machines().back().target) return {natural, other};
  return {turn % 2 == 0 ? natural : other};
}

std::vector<DType> all_dtypes() {
  std::vector<DType> dtypes(ir::dtype_count);
  for (int number = 0; number < ir::dtype_count; ++number) dtypes[number] = static_cast<DType>(number);
  return dtypes;
}

void run_compiler(const std::string& compiler, const std::string& source, const std::string& arguments) {
  const TemporaryFile input(".c");
  const TemporaryFile log(".txt");
  std::ofstream(input.path()) << source;
  // NOLINTNEXTLINE(bugprone-command-processor)
  const int status = std::system(fmt::format("'{}' -Wall -Wno-psabi -ffp-contract=off '{}' {} 2> '{}'",
                                             compiler, input.path(), arguments, log.path())
                                     .c_str());
  std::ostringstream messages;
  messages << std::ifstream(log.path()).rdbuf();
  if (status != 0 || !messages.str().empty()) throw std::runtime_error(messages.str().substr(0, 4000));
}

int Program::add(DType result, const std::vector<DType>& operands, const std::string& body) {
  std::string pointers;
  for (std::size_t position = 0; position < 3; ++position) {
    const std::string element = position < operands.size() ? prelude_.element(operands[position]) : "void";
    pointers += fmt::format("const {}* {}, ", element, "abc"[position]);
  }
  functions_ += fmt::format("{} void f{}({}* to, {}tw_index n, tw_index m) {{\n  {}\n}}\n",
                            prelude_.function_attributes(), count_, prelude_.element(result), pointers, body);
  return count_++;
}

int Program::add_elementwise(ir::Op op, compiler::VectorType operand, DType result) {
  std::vector<DType> operands(ir::info(op).arity, operand.dtype);
  if (op == ir::Op::select) operands.front() = DType::boolean;
  std::vector<std::string> names;
  std::string loads;
  for (const DType dtype : operands) {
    const char array = "abc"[names.size()];
    names.push_back(fmt::format("{}_i", array));
    loads += fmt::format("const {} {} = {}({} + i); ", prelude_.type({dtype, operand.lanes}), names.back(),
                         prelude_.helper("load", {dtype, operand.lanes}), array);
  }
  return add(
      result, operands,
      fmt::format("_Pragma(\"GCC unroll 1\") for (tw_index i = 0; i < n; i += {}) {{ {}{}(to + i, {}); }}",
                  operand.lanes, loads, prelude_.helper("store", {result, operand.lanes}),
                  prelude_.apply(op, operand, result, names)));
}

std::string Program::source() const {
  std::string text;
  for (const std::string& definition : prelude_.definitions()) text += definition;
  return text + functions_;
}

void Program::call(int function, const Arguments& arguments) {
  if (!code_) {
    code_ = machine_.compiler.empty() ? runtime::load_c(source(), machine_.target)
                                      : std::make_shared<SharedLibrary>(machine_, source());
  }
  using Signature = void(void*, const void*, const void*, const void*, std::int64_t, std::int64_t);
  code_->function<Signature>(fmt::format("f{}", function))(arguments.to, arguments.a, arguments.b,
                                                           arguments.c, arguments.n, arguments.m);
}

}  // namespace tenweld::prelude_tests
