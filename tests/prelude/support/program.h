#pragma once

#include <cstdint>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "compiler/prelude/prelude.h"
#include "runtime/jit.h"

namespace tenweld::prelude_tests {

// A target, and what compiles for it.
struct Machine {
  std::string name;
  ir::Target target;
  std::string compiler;  // a program; empty for the JIT
};

std::ostream& operator<<(std::ostream& stream, const Machine& machine);

// Every target that this CPU runs, compiled by the JIT.
std::vector<Machine> jit_machines();
// The same, then a schedule wider than the registers, then the other C compilers that are installed.
std::vector<Machine> machines();
std::vector<std::string> other_compilers();

// With TENWELD_TEST_EVERY_WIDTH set, every lane count. Otherwise the one that fills a register and another,
// which `turn` picks; all but the widest target get only one of those two.
std::vector<int> lane_counts(const Machine& machine, ir::DType dtype, int turn);
std::vector<ir::DType> all_dtypes();

// Runs `compiler` on the C, and throws its messages unless there are none.
void run_compiler(const std::string& compiler, const std::string& source, const std::string& arguments);

// C functions that test the prelude. In a body, `to` points to the result's elements; `a`, `b` and `c` to the
// operands'; and `n` and `m` are integers.
class Program {
 public:
  struct Arguments {
    void* to = nullptr;
    const void* a = nullptr;
    const void* b = nullptr;
    const void* c = nullptr;
    std::int64_t n = 0;
    std::int64_t m = 0;
  };

  explicit Program(Machine machine) : machine_(std::move(machine)), prelude_(machine_.target) {}

  compiler::Prelude& prelude() { return prelude_; }

  // Each returns the new function's number.
  int add(ir::DType result, const std::vector<ir::DType>& operands, const std::string& body);
  // Applies the op to `n` elements, a multiple of 64.
  int add_elementwise(ir::Op op, compiler::VectorType operand, ir::DType result);

  [[nodiscard]] std::string source() const;
  // The first call compiles.
  void call(int function, const Arguments& arguments);

 private:
  Machine machine_;
  compiler::Prelude prelude_;
  std::string functions_;
  int count_ = 0;
  std::shared_ptr<const runtime::Code> code_;
};

}  // namespace tenweld::prelude_tests
