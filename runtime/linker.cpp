#include "runtime/linker.h"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include <mutex>

#include "runtime/backend.h"
#include "runtime/error.h"
#include "runtime/fork.h"

namespace tenweld::runtime {
namespace {

class Linker {
 public:
  // Never destroyed: a static Function may outlive any static here.
  static Linker& global() {
    static Linker& linker = *new Linker;
    return linker;
  }

  llvm::orc::JITDylib& add(const std::string& object) {
    const ForkSafeLock lock(mutex_);
    llvm::orc::JITDylib& library = value_of(jit_->createJITDylib(std::to_string(++libraries_)));
    check(jit_->addObjectFile(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
    return library;
  }

  void* find(llvm::orc::JITDylib& library, const std::string& name) {
    const ForkSafeLock lock(mutex_);
    return value_of(jit_->lookup(library, name)).toPtr<void*>();
  }

  void remove(llvm::orc::JITDylib& library) {
    const ForkSafeLock lock(mutex_);
    llvm::consumeError(jit_->getExecutionSession().removeJITDylib(library));
  }

 private:
  Linker() {
    register_llvm_target();
    // This only links, so it has no use for the host's features, nor for static constructors.
    llvm::orc::LLJITBuilder builder;
    builder.setJITTargetMachineBuilder(llvm::orc::JITTargetMachineBuilder(llvm::Triple(target_triple)));
    builder.setPlatformSetUp(llvm::orc::setUpInactivePlatform);
    jit_ = value_of(builder.create());
    jit_->getExecutionSession().setErrorReporter(
        [this](llvm::Error error) { cause_ = llvm::toString(std::move(error)) + "; "; });
  }

  void check(llvm::Error error) {
    if (error)
      throw Error("can't link a kernel: " + std::exchange(cause_, {}) + llvm::toString(std::move(error)));
  }

  template <typename T>
  T value_of(llvm::Expected<T> result) {
    check(result.takeError());
    return std::forward<T>(*result);
  }

  std::mutex mutex_;
  std::unique_ptr<llvm::orc::LLJIT> jit_;
  std::uint64_t libraries_ = 0;
  std::string cause_;  // ORC reports a missing symbol apart from the lookup that fails for it
};

class LinkedCode final : public Code {
 public:
  explicit LinkedCode(const std::string& object) : library_(Linker::global().add(object)) {}
  ~LinkedCode() override { Linker::global().remove(library_); }
  LinkedCode(const LinkedCode&) = delete;
  LinkedCode& operator=(const LinkedCode&) = delete;

  [[nodiscard]] void* address(const std::string& name) const override {
    return Linker::global().find(library_, name);
  }

 private:
  llvm::orc::JITDylib& library_;
};

}  // namespace

std::unique_ptr<const Code> link_object(const std::string& object) {
  return std::make_unique<LinkedCode>(object);
}

}  // namespace tenweld::runtime
