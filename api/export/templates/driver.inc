R"template(
/* ---- The plan ---- */

/* Each number of a call has a place in one array, `v`: the sizes, and then the parameters. */
enum { TW_SYMBOLS = @symbol_count@, TW_SIZES = @size_count@, TW_VALUES = TW_SIZES + @parameter_count@, TW_ARENA_BYTES = @arena_bytes@ };
enum { TW_MOST_OPERANDS = @most_operands@, TW_MOST_THREADS = 1024, TW_GRAINS = 64, TW_LINE = 128 };
static const int64_t tw_parallel_min = @parallel_min@;

/* An array lies at v[offset] from one of these. */
enum { TW_WEIGHTS, TW_STATE, TW_ARENA, TW_ARGUMENTS };
typedef struct {
  int base, offset;
} tw_location;

typedef struct {
  tw_kernel_function* kernel;
  int tasks, work, scratch_bytes;
  int array_count;
  const tw_location* arrays;
  int scalar_count;
  const int* scalars;
} tw_step;

static const tw_step tw_steps[] = {
@steps@    {NULL, 0, 0, 0, 0, NULL, 0, NULL}};

static const struct {
  int rank;
  const int* extents;
} tw_outputs[] = {
@output_shapes@    {0, NULL}};

static const int64_t tw_constants[TW_SIZES] = {@constants@};

#define TW_HELPER static inline __attribute__((unused))
TW_HELPER int64_t tw_size_least(int64_t a, int64_t b) { return a < b ? a : b; }
TW_HELPER int64_t tw_size_greatest(int64_t a, int64_t b) { return a > b ? a : b; }
TW_HELPER int64_t tw_size_divided(int64_t a, int64_t b) { return b <= 0 ? 0 : a / b - (a % b < 0); }
TW_HELPER int64_t tw_size_modulo(int64_t a, int64_t b) { return b <= 0 ? 0 : a % b + (a % b < 0 ? b : 0); }

static tenweld_status tw_find_sizes(const int64_t* symbols, int64_t* v) {
  memcpy(v, tw_constants, sizeof tw_constants);
  for (int at = 0; at < TW_SYMBOLS; ++at) {
    if (symbols[at] < 0 || symbols[at] > (int64_t)1 << 48) return TENWELD_BAD_SIZE;
    v[at] = symbols[at];
  }
@size_arithmetic@@size_checks@  return TENWELD_OK;
}

/* ---- Running a step ---- */

/* A thread is worth half of the least work that is worth two; so is a grain. */
static int64_t tw_parts(const tw_step* step, const int64_t* v) {
  if (v[step->work] == 0 || v[step->work] < tw_parallel_min) return 1;
  const int64_t worthwhile = v[step->work] / tw_size_greatest(tw_parallel_min / 2, 1);
  return tw_size_greatest(tw_size_least(v[step->tasks], worthwhile), 1);
}

/* Scratch holds a line for each thread's share, then each thread's own bytes, and then the arena. */
static tenweld_status tw_find_scratch(const int64_t* v, int threads, int64_t* arena_offset, size_t* bytes) {
  if (threads < 1 || threads > TW_MOST_THREADS) return TENWELD_BAD_ARGUMENT;
  int64_t most = 0;
  for (const tw_step* step = tw_steps; step->kernel != NULL; ++step) {
    if (v[step->scratch_bytes] > (int64_t)1 << 48) return TENWELD_BAD_SIZE;
    const int64_t used = threads == 1 ? 1 : tw_size_least(tw_parts(step, v), threads);
    most = tw_size_greatest(most, used * v[step->scratch_bytes]);
  }
  *arena_offset = threads * TW_LINE + most;
  *bytes = (size_t)*arena_offset + (size_t)v[TW_ARENA_BYTES] + TW_LINE;
  return TENWELD_OK;
}

/* Each thread has a share of the tasks, cut into grains. It claims its own from the front, and then the
 * others' from the back. A share's word holds the first unclaimed grain, and 256 times the end. */
typedef struct {
  tw_kernel_function* kernel;
  int64_t tasks, scratch_stride;
  char* shares;
  char* scratch;
  int threads, grains, failed;
  void* arrays[TW_MOST_OPERANDS];
  int64_t scalars[TW_MOST_OPERANDS];
} tw_job;

static unsigned* tw_share(const tw_job* job, int thread) { return (unsigned*)(job->shares + thread * TW_LINE); }

static int64_t tw_part_start(int64_t total, int parts, int64_t part) {
  return total / parts * part + tw_size_least(part, total % parts);
}

static void tw_run_range(tw_job* job, char* scratch, int64_t begin, int64_t end) {
  if (begin >= end) return;
  const uint64_t mode = tw_float_mode();
  const int differs = (mode & ~(uint64_t)TW_FLOAT_FLAGS) != TW_DEFAULT_FLOAT_MODE;
  if (differs) tw_set_float_mode(TW_DEFAULT_FLOAT_MODE);
  if (job->kernel(job->arrays, job->scalars, scratch, begin, end) != 0) __atomic_store_n(&job->failed, 1, __ATOMIC_RELAXED);
  if (differs) tw_set_float_mode(mode);
}

static void tw_work(void* argument, int self) {
  tw_job* const job = argument;
  char* const scratch = job->scratch + self * job->scratch_stride;
  memset(scratch, 0, TW_LINE);
  if (job->threads == 1) {
    tw_run_range(job, scratch, 0, job->tasks);
    return;
  }
  for (int distance = 0; distance < job->threads; ++distance) {
    const int owner = (self + distance) % job->threads;
    const int64_t start = tw_part_start(job->tasks, job->threads, owner);
    const int64_t tasks = tw_part_start(job->tasks, job->threads, owner + 1) - start;
    unsigned seen = __atomic_load_n(tw_share(job, owner), __ATOMIC_RELAXED);
    while (seen % 256 < seen / 256) {
      const unsigned grains = (seen / 256 - seen % 256 + 1) / 2;
      const unsigned rest = owner == self ? seen + grains : seen - 256 * grains;
      if (!__atomic_compare_exchange_n(tw_share(job, owner), &seen, rest, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) continue;
      const unsigned first = owner == self ? seen % 256 : rest / 256;
      tw_run_range(job, scratch, start + tw_part_start(tasks, job->grains, first),
                   start + tw_part_start(tasks, job->grains, first + grains));
      seen = rest;
    }
  }
}

static int tw_run_step(const tw_step* step, const int64_t* v, const uintptr_t* bases, char* scratch,
                       const tenweld_threads* threads) {
  const int most_threads = threads == NULL ? 1 : threads->count;
  const int64_t parts = most_threads == 1 ? 1 : tw_parts(step, v);
  tw_job job;
  job.kernel = step->kernel;
  job.tasks = v[step->tasks];
  job.scratch_stride = v[step->scratch_bytes];
  job.shares = scratch;
  job.scratch = scratch + most_threads * TW_LINE;
  job.threads = (int)tw_size_least(parts, most_threads);
  job.failed = 0;
  for (int at = 0; at < step->array_count; ++at)
    job.arrays[at] = (void*)(bases[step->arrays[at].base] + (uintptr_t)v[step->arrays[at].offset]);
  for (int at = 0; at < step->scalar_count; ++at) job.scalars[at] = v[step->scalars[at]];
  if (job.threads == 1) {
    tw_work(&job, 0);
  } else {
    job.grains = (int)tw_size_least((parts - 1) / job.threads + 1, TW_GRAINS);
    for (int thread = 0; thread < job.threads; ++thread) *tw_share(&job, thread) = 256u * (unsigned)job.grains;
    threads->parallel_for(threads->user, job.threads, tw_work, &job);
  }
  return !job.failed;
}

/* ---- Arguments ---- */

TW_HELPER int tw_in_range(const void* indices, int64_t count, int size, int is_signed, int wraps, int64_t extent) {
  for (int64_t at = 0; at < count; ++at) {
    uint64_t bits = 0;
    memcpy(&bits, (const char*)indices + at * size, (size_t)size);
    const int64_t index = is_signed ? (int64_t)(bits << (64 - 8 * size)) >> (64 - 8 * size) : (int64_t)bits;
    if (index >= extent || index < (wraps && is_signed ? -extent : 0)) return 0;
  }
  return 1;
}

/* Counts one draw. Its key is the Threefry-2x32 block of the generator's seed and count. */
TW_HELPER void tw_draw(char* generator, int64_t* first_word, int64_t* second_word) {
  static const unsigned char rotations[8] = {13, 15, 26, 6, 17, 29, 16, 24};
  uint64_t state[2];
  memcpy(state, generator, sizeof state);
  const uint32_t low = (uint32_t)state[0], high = (uint32_t)(state[0] >> 32);
  const uint32_t keys[3] = {low, high, low ^ high ^ 0x1BD11BDAu};
  uint32_t a = (uint32_t)state[1] + low, b = (uint32_t)(state[1] >> 32) + high;
  for (unsigned turn = 0; turn < 20; ++turn) {
    a += b;
    b = (b << rotations[turn % 8] | b >> (32 - rotations[turn % 8])) ^ a;
    if (turn % 4 != 3) continue;
    a += keys[(turn / 4 + 1) % 3];
    b += keys[(turn / 4 + 2) % 3] + turn / 4 + 1;
  }
  ++state[1];
  memcpy(generator, state, sizeof state);
  if (first_word != NULL) *first_word = a;
  if (second_word != NULL) *second_word = b;
}

/* A virtual machine takes long to answer, so the CPU is asked once. */
static int tw_cpu_runs_this(void) {
  static int answer;
  if (__atomic_load_n(&answer, __ATOMIC_RELAXED) == 0) __atomic_store_n(&answer, tw_cpu_is_supported() ? 1 : -1, __ATOMIC_RELAXED);
  return __atomic_load_n(&answer, __ATOMIC_RELAXED) > 0;
}

/* The header is 8 bytes of magic, the version, the size, 8 reserved bytes, and the export's identity. */
static tenweld_status tw_check_header(const char* bytes, size_t size) {
  const uint64_t version = @weights_version@;
  if (memcmp(bytes, "TENWELDW", size < 8 ? size : 8) != 0) return TENWELD_NOT_WEIGHTS;
  if (size < 64) return TENWELD_WEIGHTS_SIZE;
  if (memcmp(bytes + 8, &version, 8) != 0) return TENWELD_WEIGHTS_VERSION;
  if (memcmp(bytes + 32, "@identity@", 32) != 0) return TENWELD_OTHER_WEIGHTS;
  return size == @NAME@_WEIGHTS_BYTES ? TENWELD_OK : TENWELD_WEIGHTS_SIZE;
}

static tenweld_status tw_check_weights(const tenweld_weights* weights) {
  if (weights == NULL || weights->bytes == NULL) return TENWELD_BAD_ARGUMENT;
  return tw_check_header(weights->bytes, @NAME@_WEIGHTS_BYTES);
}

/* ---- What the header declares ---- */

#define TW_TRY(call)                           \
  do {                                         \
    const tenweld_status status = (call);      \
    if (status != TENWELD_OK) return status;   \
  } while (0)

tenweld_status @name@_use_weights(tenweld_weights* weights, const void* bytes, size_t size) {
  if (weights == NULL) return TENWELD_BAD_ARGUMENT;
  *weights = (tenweld_weights){NULL, 0};
  if (bytes == NULL) return TENWELD_BAD_ARGUMENT;
  if (!tw_cpu_runs_this()) return TENWELD_UNSUPPORTED_CPU;
  TW_TRY(tw_check_header(bytes, size));
  weights->bytes = bytes;
  return TENWELD_OK;
}

static tenweld_status tw_map_weights(tenweld_weights* weights, int descriptor) {
  struct stat file;
  if (fstat(descriptor, &file) != 0) return TENWELD_SYSTEM_ERROR;
  if (!S_ISREG(file.st_mode)) return TENWELD_NOT_WEIGHTS;
  if (file.st_size == 0) return TENWELD_WEIGHTS_SIZE;
  void* const bytes = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (bytes == MAP_FAILED) return TENWELD_SYSTEM_ERROR;
  const tenweld_status status = @name@_use_weights(weights, bytes, (size_t)file.st_size);
  if (status == TENWELD_OK) {
    weights->mapped_bytes = (size_t)file.st_size;
  } else {
    munmap(bytes, (size_t)file.st_size);
  }
  return status;
}

tenweld_status @name@_load_weights(tenweld_weights* weights, const char* path) {
  if (weights == NULL) return TENWELD_BAD_ARGUMENT;
  *weights = (tenweld_weights){NULL, 0};
  if (path == NULL) return TENWELD_BAD_ARGUMENT;
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return TENWELD_SYSTEM_ERROR;
  const tenweld_status status = tw_map_weights(weights, descriptor);
  const int cause = errno;
  close(descriptor);
  errno = cause;
  return status;
}

void @name@_free_weights(tenweld_weights* weights) {
  if (weights == NULL) return;
  if (weights->mapped_bytes != 0) munmap((void*)(uintptr_t)weights->bytes, weights->mapped_bytes);
  *weights = (tenweld_weights){NULL, 0};
}

tenweld_status @name@_reset_state(const tenweld_weights* weights, void* state) {
  TW_TRY(tw_check_weights(weights));
  if (state == NULL) return @NAME@_STATE_BYTES == 0 ? TENWELD_OK : TENWELD_BAD_ARGUMENT;
  memcpy(state, (const char*)weights->bytes + 64, @NAME@_STATE_BYTES);
  return TENWELD_OK;
}

tenweld_status @name@_scratch_bytes(@size_parameters@int threads, size_t* bytes) {
  int64_t v[TW_VALUES], arena_offset;
  if (bytes == NULL) return TENWELD_BAD_ARGUMENT;
  TW_TRY(tw_find_sizes(((const int64_t[]){@size_arguments@0}), v));
  return tw_find_scratch(v, threads, &arena_offset, bytes);
}

tenweld_status @name@_output_shape(@size_parameters@int output, int64_t* shape) {
  int64_t v[TW_VALUES];
  const int count = (int)(sizeof tw_outputs / sizeof tw_outputs[0]) - 1;
  if (output < 0 || output >= count || shape == NULL) return TENWELD_BAD_ARGUMENT;
  TW_TRY(tw_find_sizes(((const int64_t[]){@size_arguments@0}), v));
  for (int axis = 0; axis < tw_outputs[output].rank; ++axis) shape[axis] = v[tw_outputs[output].extents[axis]];
  return TENWELD_OK;
}

tenweld_status @name@_run(
    const tenweld_context* context@parameters@) {
  int64_t v[TW_VALUES], arena_offset;
  size_t scratch_bytes;
  if (!tw_cpu_runs_this()) return TENWELD_UNSUPPORTED_CPU;
  if (context == NULL || (context->state == NULL && @NAME@_STATE_BYTES != 0)) return TENWELD_BAD_ARGUMENT;
  const tenweld_threads* const threads = context->threads;
  if (threads != NULL && threads->count > 1 && threads->parallel_for == NULL) return TENWELD_BAD_ARGUMENT;
  TW_TRY(tw_check_weights(context->weights));
  TW_TRY(tw_find_sizes(((const int64_t[]){@size_arguments@0}), v));
  TW_TRY(tw_find_scratch(v, threads == NULL ? 1 : threads->count, &arena_offset, &scratch_bytes));
  if (context->scratch == NULL || context->scratch_bytes < scratch_bytes) return TENWELD_SMALL_SCRATCH;
@pointer_checks@@parameter_values@
  char* const scratch = (char*)context->scratch + -(uintptr_t)context->scratch % TW_LINE;
  const uintptr_t bases[] = {(uintptr_t)context->weights->bytes, (uintptr_t)context->state,
                             (uintptr_t)(scratch + arena_offset)@bases@};
  for (const tw_step* step = tw_steps; step->kernel != NULL; ++step) {
    if (!tw_run_step(step, v, bases, scratch, threads)) return TENWELD_BAD_INDEX;
  }
@copies@  return TENWELD_OK;
}

const char* @name@_status_text(tenweld_status status) {
  switch (status) {
    case TENWELD_OK: return "no error";
    case TENWELD_BAD_ARGUMENT: return "a pointer is null, or a count is out of range";
    case TENWELD_BAD_SIZE: return "a size is negative, too large, or against a rule of the function";
    case TENWELD_BAD_INDEX: return "an index is out of range";
    case TENWELD_SMALL_SCRATCH: return "the scratch is too small for these sizes and threads";
    case TENWELD_UNSUPPORTED_CPU: return "this code needs @cpu@";
    case TENWELD_SYSTEM_ERROR: return "a system call failed; errno says why";
    case TENWELD_NOT_WEIGHTS: return "this is not a weights file";
    case TENWELD_WEIGHTS_VERSION: return "the weights file has another version of the format";
    case TENWELD_OTHER_WEIGHTS: return "the weights are from another export";
    case TENWELD_WEIGHTS_SIZE: return "the weights file is cut short, or too long";
  }
  return "an unknown status";
}
)template"
