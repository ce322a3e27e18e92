#pragma once

#include "api/export/text.h"
#include "api/program/traced_function.h"

namespace tenweld::detail {

// What an exported function takes, and what its state block holds.
struct Interface {
  struct Parameter {
    std::string name;  // unique, and no keyword or macro: each starts with n_, in_ or out_
    Spec spec;
  };
  struct StoredVariable {
    const TracedFunction::BoundVariable* variable;
    std::int64_t offset, bytes;
  };
  struct StoredGenerator {
    Generator generator;
    std::int64_t offset;  // of its seed, and then its count of draws
  };

  Interface(const TracedFunction& function, const std::vector<std::string>& output_names);

  [[nodiscard]] const StoredGenerator& stored(const Generator& generator) const;
  // The parts of the templates that describe the parameters and the state.
  [[nodiscard]] Fields fields(const std::string& macro_prefix) const;

  std::vector<ir::Symbol> symbols;
  std::vector<std::string> sizes;  // their names
  std::vector<Parameter> inputs;   // an integer's has no name, since its size stands for it
  std::vector<Parameter> outputs;
  std::vector<StoredVariable> variables;
  std::vector<StoredGenerator> generators;
  std::int64_t state_bytes = 0;
};

std::int64_t aligned(std::int64_t bytes);

}  // namespace tenweld::detail
