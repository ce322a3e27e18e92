R"template(#if !defined(__aarch64__) || !defined(__ARM_NEON) || defined(__AARCH64EB__)
#error "This code was exported for little-endian AArch64 with NEON."
#endif

/* The calling convention itself needs NEON. */
static int tw_cpu_is_supported(void) { return 1; }

/* Rounds to nearest, keeps subnormals and traps on nothing. */
enum { TW_DEFAULT_FLOAT_MODE = 0, TW_FLOAT_FLAGS = 0 };
static uint64_t tw_float_mode(void) {
  uint64_t mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
static void tw_set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }

#define TW_PAUSE() __asm__ volatile("yield")
)template"
