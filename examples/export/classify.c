/* cc -O2 -I DIRECTORY classify.c DIRECTORY/classifier.c -lm -pthread */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "classifier.h"

static void check(tenweld_status status) {
  if (status != TENWELD_OK) exit((fprintf(stderr, "%s\n", classifier_status_text(status)), 1));
}

int main(int argc, char** argv) {
  if (argc != 3) return fputs("usage: classify WEIGHTS TEXT\n", stderr), 2;
  const int64_t length = (int64_t)strlen(argv[2]);
  tenweld_weights weights;
  tenweld_threads threads;
  check(classifier_load_weights(&weights, argv[1]));
  check(classifier_start_pool(&threads, 0));

  tenweld_context context = {.weights = &weights, .threads = &threads};
  check(classifier_scratch_bytes(length, threads.count, &context.scratch_bytes));
  context.scratch = malloc(context.scratch_bytes);
  float probabilities[4];
  check(classifier_run(&context, length, (const uint8_t*)argv[2], probabilities));
  for (int label = 0; label < 4; ++label) printf("%.9g\n", probabilities[label]);

  free(context.scratch);
  classifier_stop_pool(&threads);
  classifier_free_weights(&weights);
}
