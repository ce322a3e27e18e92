#include "runtime/clang.h"

#include <clang/Basic/Version.h>
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <fmt/core.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/VirtualFileSystem.h>
#include <llvm/TargetParser/Host.h>

#include <algorithm>
#include <vector>

#include "runtime/cpu.h"
#include "runtime/error.h"

namespace tenweld::runtime {
namespace {

constexpr const char* source_name = "kernel.c";

// These go straight to the front end, where errno for math, stack protectors, unwind tables and
// include folders are all off unless asked for.
constexpr const char* front_end_flags =
    "-std=gnu11 -fgnuc-version=4.2.1 -O2 -ffp-contract=off -mrelocation-model pic -pic-level 2 -pic-is-pie "
    "-discard-value-names -disable-llvm-passes -disable-llvm-verifier -disable-lifetime-markers "
    "-relaxed-aliasing -fno-builtin -nostdsysteminc -nobuiltininc";

// The native target is a portable one tuned for this CPU, with the few other features that kernels gain from:
// byte shuffles and byte shifts. Clang would go through the CPU's whole list for each function.
std::vector<std::string> host_flags() {
  std::vector<std::string> flags{"-tune-cpu", llvm::sys::getHostCPUName().str()};
  const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  for (const std::string feature : {"avx512vbmi", "gfni"}) {
    if (features.lookup(feature)) flags.insert(flags.end(), {"-target-feature", "+" + feature});
  }
  return flags;
}

std::vector<std::string> flags_for(const ir::Target& target) {
  std::vector<std::string> flags{source_name, "-triple", target_triple};
  llvm::SmallVector<llvm::StringRef> words;
  llvm::StringRef(front_end_flags).split(words, ' ');
  flags.insert(flags.end(), words.begin(), words.end());
  const bool is_native = target.name == native_target_name;
  const std::string& cpu =
      is_native || target.name.empty() ? portable_target(target.instructions).name : target.name;
  flags.insert(flags.end(), {"-target-cpu", cpu});
  if (is_native) {
    static const auto& host = *new std::vector(host_flags());
    flags.append_range(host);
  }
  if (target.has_bf16_dot) flags.insert(flags.end(), {"-target-feature", "+avx512bf16"});
  if (target.has_int8_dot) flags.insert(flags.end(), {"-target-feature", "+avx512vnni"});
  return flags;
}

void configure(clang::CompilerInstance& compiler, const ir::Target& target, llvm::raw_ostream& messages) {
  const llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> no_files = new llvm::vfs::InMemoryFileSystem;
#if CLANG_VERSION_MAJOR >= 22
  compiler.createVirtualFileSystem(no_files);
  compiler.createDiagnostics(new clang::TextDiagnosticPrinter(messages, compiler.getDiagnosticOpts()));
#else
  compiler.createDiagnostics(new clang::TextDiagnosticPrinter(messages, &compiler.getDiagnosticOpts()));
  compiler.createFileManager(no_files);
#endif
  compiler.setVerboseOutputStream(messages);

  const std::vector<std::string> flags = flags_for(target);
  std::vector<const char*> arguments(flags.size());
  std::ranges::transform(flags, arguments.begin(), &std::string::c_str);
  clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(), arguments, compiler.getDiagnostics());
  compiler.getDiagnostics().setErrorLimit(5);
  compiler.getDiagnostics().setIgnoreAllWarnings(true);
}

std::string with_line_numbers(llvm::StringRef source) {
  std::string numbered;
  for (int number = 1; !source.empty(); ++number) {
    const auto [line, rest] = source.split('\n');
    numbered += fmt::format("{:5} | {}\n", number, std::string_view(line));
    source = rest;
  }
  return numbered;
}

}  // namespace

std::string clang_fingerprint(const ir::Target& target) {
  std::string fingerprint =
      fmt::format("tenweld {}, {}, {}", TENWELD_VERSION, clang::getClangFullVersion(), pass_pipeline);
  for (const std::string& flag : flags_for(target)) fingerprint.append(" ").append(flag);
  return fingerprint + "\n";
}

std::string run_clang(const std::string& source, const ir::Target& target, CodeForm form) {
  register_llvm_target();
  std::string messages;
  llvm::raw_string_ostream message_stream(messages);

  clang::CompilerInstance compiler;
  configure(compiler, target, message_stream);
  compiler.getPreprocessorOpts().addRemappedFile(
      source_name, llvm::MemoryBuffer::getMemBuffer(source, source_name).release());
  clang::EmitLLVMOnlyAction action;
  try {
    if (!compiler.ExecuteAction(action)) throw Error(messages);
    const std::unique_ptr<llvm::Module> module = action.takeModule();
    return generate_code(llvm::wrap(module.get()), form);
  } catch (const Error& error) {
    throw Error(
        fmt::format("Clang could not compile a kernel:\n{}\n{}", error.what(), with_line_numbers(source)));
  }
}

}  // namespace tenweld::runtime
