// Through LLVM's C interface, which is the same in every version.
#include "runtime/backend.h"

#include <llvm-c/Core.h>
#include <llvm-c/Error.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <memory>
#include <mutex>

#include "runtime/error.h"
#include "runtime/lender.h"

namespace tenweld::runtime {
namespace {

std::string take_message(char* message, void (*dispose)(char*) = LLVMDisposeMessage) {
  return std::unique_ptr<char, void (*)(char*)>(message, dispose).get();
}

// It builds its tables for a CPU at first use, so it is kept for the next compile.
class Machine {
 public:
  LLVMTargetMachineRef get() {
    if (machine_ != nullptr) return machine_;
    register_llvm_target();
    machine_ = LLVMCreateTargetMachine(LLVMGetTargetFromName("x86-64"), target_triple, "", "",
                                       LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall);
    return machine_;
  }

 private:
  LLVMTargetMachineRef machine_ = nullptr;
};

// Without a handler, LLVM ends the process.
void collect_error(LLVMDiagnosticInfoRef diagnostic, void* errors) {
  if (LLVMGetDiagInfoSeverity(diagnostic) != LLVMDSError) return;
  *static_cast<std::string*>(errors) += take_message(LLVMGetDiagInfoDescription(diagnostic));
}

}  // namespace

void register_llvm_target() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    LLVMInitializeNativeAsmParser();
  });
}

std::string generate_code(LLVMModuleRef module, CodeForm form) {
  static auto& machines = *new Lender<Machine>;
  const auto machine = machines.borrow({});
  std::string errors;
  LLVMContextSetDiagnosticHandler(LLVMGetModuleContext(module), collect_error, &errors);

  const std::shared_ptr<LLVMOpaquePassBuilderOptions> options(LLVMCreatePassBuilderOptions(),
                                                              LLVMDisposePassBuilderOptions);
  if (LLVMErrorRef error = LLVMRunPasses(module, pass_pipeline, machine->get(), options.get())) {
    throw Error(take_message(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage));
  }

  char* message = nullptr;
  LLVMMemoryBufferRef output = nullptr;
  const LLVMCodeGenFileType type = form == CodeForm::object ? LLVMObjectFile : LLVMAssemblyFile;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine->get(), module, type, &message, &output) != 0)
    errors += take_message(message);
  const std::shared_ptr<LLVMOpaqueMemoryBuffer> owner(output, LLVMDisposeMemoryBuffer);
  if (!errors.empty()) throw Error(errors);
  return {LLVMGetBufferStart(output), LLVMGetBufferSize(output)};
}

}  // namespace tenweld::runtime
