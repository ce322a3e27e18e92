#include "api/export/files.h"

#include <algorithm>
#include <set>

#include "api/export/machine.h"
#include "api/export/tables.h"
#include "compiler/codegen/emit_c.h"
#include "compiler/codegen/split_vectors.h"
#include "ir/printable.h"

namespace tenweld::detail {
namespace {

constexpr std::string_view header_template =
#include "api/export/templates/header.inc"
    ;
constexpr std::string_view source_template =
#include "api/export/templates/source.inc"
    ;
constexpr std::string_view driver_template =
#include "api/export/templates/driver.inc"
    ;
constexpr std::string_view pool_template =
#include "api/export/templates/pool.inc"
    ;
constexpr std::string_view pool_header_template = R"(
/* Starts a pool in which the calling thread is one of `count`; 0 means one for each CPU that the process may
 * run on. Any export can use it. A call that finds it busy runs on its own thread. */
tenweld_status @name@_start_pool(tenweld_threads* threads, int count);
void @name@_stop_pool(tenweld_threads* threads);
)";

void check_name(const std::string& name) {
  const bool is_identifier =
      !name.empty() && identifier_part(name) == name && (name[0] < '0' || name[0] > '9');
  const std::string first_word = name.substr(0, name.find('_'));
  if (is_identifier && first_word != "tw" && first_word != "TW") return;
  fail<ValueError>(
      "export_c",
      "got the name \"{}\"; it must start with a letter, have at most 48 letters, digits and single "
      "underscores between them, and not start with the word tw",
      ir::printable(name));
}

ir::KernelCode in_narrow_vectors(const ir::KernelCode& kernel, const ir::Target& target) {
  std::vector<std::string> array_names;
  const auto loops =
      std::make_shared<const ir::LoopKernel>(compiler::split_wide_vectors(*kernel.loops, target));
  ir::KernelCode code = compiler::emit_c(loops, target, "narrow", array_names);
  code.function.replace(code.function.find(code.name), code.name.size(), kernel.name);
  return code;
}

// Set-up kernels have run already. The others are declared static first, so that exports link together.
std::string kernels_of(const ir::Plan& plan, const ir::Target& target) {
  std::set<int> used;
  for (const ir::Step& step : plan.steps) used.insert(step.kernel);
  ir::Plan called;
  ir::Plan for_gcc;
  std::string declarations;
  for (const int kernel : used) {
    called.kernels.push_back(plan.kernels[kernel]);
    for_gcc.kernels.push_back(in_narrow_vectors(plan.kernels[kernel], target));
    declarations += fmt::format("static tw_kernel_function {};\n", plan.kernels[kernel].name);
  }
  const std::string wide = ir::source(called);
  const std::string narrow = ir::source(for_gcc);
  if (wide == narrow) return declarations + '\n' + wide;
  return fmt::format(
      "{}\n#ifdef __clang__\n{}\n#else /* The same, in vectors no wider than a register. */\n{}#endif\n",
      declarations, wide, narrow);
}

ExportedFiles files_of(const PlannedFunction& planned, const std::string& name,
                       const ExportOptions& options) try {
  const Interface interface(*planned.traced, options.output_names);
  WeightsFile weights(planned, interface);
  std::string macro_prefix = name;
  for (char& letter : macro_prefix) {
    if (letter >= 'a' && letter <= 'z') letter += 'A' - 'a';
  }
  Fields fields{{"name", name},
                {"NAME", macro_prefix},
                {"kernels", kernels_of(*planned.plan, planned.settings.target)},
                {"weights_bytes", std::to_string(weights.size())},
                {"weights_version", std::to_string(WeightsFile::version)},
                {"parallel_min", std::to_string(planned.settings.parallel_min)},
                {"identity", ""}};
  fields.merge(interface.fields(macro_prefix));
  fields.merge(machine_fields(planned.settings.target));
  fields.merge(plan_tables(planned, interface, weights));
  fields["pool_header"] = options.thread_pool ? fill(pool_header_template, fields) : "";

  const auto source = [&] { return fill(source_template, fields) + fill(driver_template, fields); };
  fields["identity"] = weights.identity(source());
  ExportedFiles files{fill(header_template, fields), source()};
  if (options.thread_pool) files.source += fill(pool_template, fields);
  std::move(weights).move_to(files, fields["identity"]);
  return files;
} catch (...) {
  rethrow_as_error();
}

}  // namespace

ExportedFiles exported_files(const Program& function, const std::string& name, const ExportOptions& options) {
  check_name(name);
  return files_of(plan_for(function, options.target), name, options);
}

ExportedFiles exported_files(const TensorFunction& function, const std::vector<Spec>& specs,
                             const std::string& name, const ExportOptions& options) {
  check_name(name);
  return files_of(plan_for(function, specs, options.target), name, options);
}

}  // namespace tenweld::detail
