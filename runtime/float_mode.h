#pragma once

namespace tenweld::runtime {

// While it lives, this thread rounds to nearest, keeps subnormals and traps on nothing.
class DefaultFloatMode {
 public:
  DefaultFloatMode() : saved_(__builtin_ia32_stmxcsr()) {
    if (differs()) __builtin_ia32_ldmxcsr(default_control);
  }
  ~DefaultFloatMode() {
    if (differs()) __builtin_ia32_ldmxcsr(saved_);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  static constexpr unsigned default_control = 0x1f80;
  static constexpr unsigned status_flags = 0x3f;

  [[nodiscard]] bool differs() const { return (saved_ & ~status_flags) != default_control; }

  unsigned saved_;
};

}  // namespace tenweld::runtime
