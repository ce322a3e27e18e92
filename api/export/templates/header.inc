R"template(/* @name@: a function exported by Tenweld. Build @name@.c with optimisation, and link it with -lm.
 *
 * It runs on @cpu@.
 *
 * Load the weights once. Ask how much scratch the sizes need, then run. */
#ifndef TENWELD_EXPORT_@name@_H
#define TENWELD_EXPORT_@name@_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Every export has these types in common. */
#ifndef TENWELD_EXPORT_TYPES
#define TENWELD_EXPORT_TYPES

typedef enum tenweld_status {
  TENWELD_OK = 0,
  TENWELD_BAD_ARGUMENT = 1,    /* a null pointer, or a bad count */
  TENWELD_BAD_SIZE = 2,        /* negative, too large, or against a rule of the function */
  TENWELD_BAD_INDEX = 3,       /* out of range */
  TENWELD_SMALL_SCRATCH = 4,
  TENWELD_UNSUPPORTED_CPU = 5,
  TENWELD_SYSTEM_ERROR = 6,    /* errno says which */
  TENWELD_NOT_WEIGHTS = 7,     /* another kind of file */
  TENWELD_WEIGHTS_VERSION = 8, /* another version of the format */
  TENWELD_OTHER_WEIGHTS = 9,   /* from another export */
  TENWELD_WEIGHTS_SIZE = 10    /* cut short, or too long */
} tenweld_status;

typedef struct tenweld_weights {
  const void* bytes;
  size_t mapped_bytes; /* 0 if the memory is the caller's */
} tenweld_weights;

/* `parallel_for` must call body(job, index) once for each index below `count`, in any order and on any
 * threads, and return when all have. Results have the same bits however it does. */
typedef struct tenweld_threads {
  int count; /* the most that it is asked for; from 1 to 1024 */
  void (*parallel_for)(void* user, int count, void (*body)(void* job, int index), void* job);
  void* user;
} tenweld_threads;

/* Calls may run at once if each has its own scratch and state. Memory may have any alignment; 64 is fastest. */
typedef struct tenweld_context {
  const tenweld_weights* weights;
  void* scratch;
  size_t scratch_bytes;
  const tenweld_threads* threads; /* NULL to run on the calling thread */
  void* state;                    /* may be NULL if the function has none */
} tenweld_context;

#endif

#define @NAME@_WEIGHTS_BYTES @weights_bytes@

/* The state block holds what one call leaves for the next. */
@state_macros@
/* Maps @name@.weights. Nothing may rewrite the file in place until the weights are freed. */
tenweld_status @name@_load_weights(tenweld_weights* weights, const char* path);
/* Takes that file's bytes from the caller's memory, without a copy. */
tenweld_status @name@_use_weights(tenweld_weights* weights, const void* bytes, size_t size);
void @name@_free_weights(tenweld_weights* weights);

/* Gives the state block the values that it had at the export. */
tenweld_status @name@_reset_state(const tenweld_weights* weights, void* state);

/* The scratch that a call with exactly these sizes needs, on that many threads or fewer. */
tenweld_status @name@_scratch_bytes(@size_parameters@int threads, size_t* bytes);
/* Writes one extent for each axis of an output. Outputs count from 0. */
tenweld_status @name@_output_shape(@size_parameters@int output, int64_t* shape);

/* Allocates nothing. Arrays are row-major, and an output overlaps nothing else. A bool is a byte, and an f16 or
 * a bf16 is its bits.
 *
@described_parameters@ *
 * After an error the outputs hold no result. The state is as it was, unless a computed index was out of range. */
tenweld_status @name@_run(
    const tenweld_context* context@parameters@);

const char* @name@_status_text(tenweld_status status);
@pool_header@
#ifdef __cplusplus
}
#endif

#endif
)template"
