R"template(#ifndef __x86_64__
#error "This code was exported for x86-64."
#endif

enum { TW_EAX, TW_EBX, TW_ECX, TW_EDX };

static unsigned tw_cpuid(unsigned leaf, unsigned subleaf, int word) {
  unsigned words[4];
  __asm__("cpuid" : "=a"(words[0]), "=b"(words[1]), "=c"(words[2]), "=d"(words[3]) : "a"(leaf), "c"(subleaf));
  return words[word];
}

static int tw_has(unsigned leaf, unsigned subleaf, int word, int bit) {
  return leaf <= tw_cpuid(0, 0, TW_EAX) && (tw_cpuid(leaf, subleaf, word) >> bit & 1);
}

static int tw_system_saves(unsigned registers) {
  unsigned low = 0, high = 0;
  if (tw_has(1, 0, TW_ECX, 27)) __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return (low & registers) == registers;
}

static int tw_cpu_is_supported(void) {
  return tw_system_saves(@saved_registers@)@feature_tests@;
}

/* Rounds to nearest, keeps subnormals and traps on nothing. */
enum { TW_DEFAULT_FLOAT_MODE = 0x1f80, TW_FLOAT_FLAGS = 0x3f };
static uint64_t tw_float_mode(void) { return __builtin_ia32_stmxcsr(); }
static void tw_set_float_mode(uint64_t mode) { __builtin_ia32_ldmxcsr((unsigned)mode); }

#define TW_PAUSE() __builtin_ia32_pause()
)template"
