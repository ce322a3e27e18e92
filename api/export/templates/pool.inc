R"template(
/* ---- The default pool ---- */

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>

/* The caller posts one index to each seat. What a worker has not claimed when the caller is done with its own,
 * the caller runs too, so it never waits for a thread that is asleep or was lost in a fork. */
enum { TW_IDLE, TW_POSTED, TW_CLAIMED, TW_STOPPED };
enum { TW_PAUSES_PER_YIELD = 256, TW_SPIN_NANOSECONDS = 1000000 };

typedef struct {
  int state, asleep, index;
  void (*body)(void* job, int index);
  void* job;
  sem_t alarm;
  pthread_t thread;
} __attribute__((aligned(TW_LINE))) tw_seat;

typedef struct {
  int taken, count;
  pid_t process;
  tw_seat seats[]; /* the first is the caller's */
} tw_pool;

static int64_t tw_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static int tw_claim(tw_seat* seat) {
  int posted = TW_POSTED;
  return __atomic_compare_exchange_n(&seat->state, &posted, TW_CLAIMED, 0, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

static void tw_serve_claim(tw_seat* seat) {
  seat->body(seat->job, seat->index);
  __atomic_store_n(&seat->state, TW_IDLE, __ATOMIC_RELEASE);
}

static void tw_post(tw_seat* seat, int state) {
  __atomic_store_n(&seat->state, state, __ATOMIC_SEQ_CST);
  if (__atomic_load_n(&seat->asleep, __ATOMIC_SEQ_CST) && __atomic_exchange_n(&seat->asleep, 0, __ATOMIC_SEQ_CST))
    sem_post(&seat->alarm);
}

/* Spins for a while, and then sleeps. An alarm that comes late only makes it spin once more. */
static int tw_await_post(tw_seat* seat) {
  for (int64_t deadline = 0;;) {
    for (int pauses = 0; pauses < TW_PAUSES_PER_YIELD; ++pauses) {
      const int state = __atomic_load_n(&seat->state, __ATOMIC_RELAXED);
      if (state == TW_POSTED || state == TW_STOPPED) return state;
      TW_PAUSE();
    }
    const int64_t now = tw_nanoseconds();
    if (deadline == 0) deadline = now + TW_SPIN_NANOSECONDS;
    if (now < deadline) {
      sched_yield();
      continue;
    }
    __atomic_store_n(&seat->asleep, 1, __ATOMIC_SEQ_CST);
    const int state = __atomic_load_n(&seat->state, __ATOMIC_SEQ_CST);
    if (state != TW_POSTED && state != TW_STOPPED) sem_wait(&seat->alarm);
    __atomic_store_n(&seat->asleep, 0, __ATOMIC_SEQ_CST);
    deadline = 0;
  }
}

static void* tw_serve(void* seat) {
  while (tw_await_post(seat) != TW_STOPPED) {
    if (tw_claim(seat)) tw_serve_claim(seat);
  }
  return NULL;
}

static void tw_pool_for(void* user, int count, void (*body)(void* job, int index), void* job) {
  tw_pool* const pool = user;
  if (count > pool->count || __atomic_exchange_n(&pool->taken, 1, __ATOMIC_ACQUIRE)) {
    for (int index = 0; index < count; ++index) body(job, index);
    return;
  }
  for (tw_seat* seat = pool->seats + 1; seat < pool->seats + count; ++seat) {
    seat->body = body;
    seat->job = job;
    tw_post(seat, TW_POSTED);
  }
  if (count > 0) body(job, 0);
  for (tw_seat* seat = pool->seats + 1; seat < pool->seats + count; ++seat) {
    if (__atomic_load_n(&seat->state, __ATOMIC_RELAXED) == TW_POSTED && tw_claim(seat)) tw_serve_claim(seat);
    for (unsigned pauses = 1; __atomic_load_n(&seat->state, __ATOMIC_ACQUIRE) != TW_IDLE; ++pauses) {
      TW_PAUSE();
      if (pauses % (4 * TW_PAUSES_PER_YIELD) == 0) sched_yield();
    }
  }
  __atomic_store_n(&pool->taken, 0, __ATOMIC_RELEASE);
}

tenweld_status @name@_start_pool(tenweld_threads* threads, int count) {
  if (threads == NULL) return TENWELD_BAD_ARGUMENT;
  *threads = (tenweld_threads){1, NULL, NULL};
  if (count < 0 || count > TW_MOST_THREADS) return TENWELD_BAD_ARGUMENT;
  if (count == 0) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return TENWELD_SYSTEM_ERROR;
    count = CPU_COUNT(&allowed);
  }
  tw_pool* const pool = aligned_alloc(TW_LINE, sizeof(tw_pool) + (size_t)count * sizeof(tw_seat));
  if (pool == NULL) return TENWELD_SYSTEM_ERROR;
  pool->taken = 0;
  pool->process = getpid();
  *threads = (tenweld_threads){count, tw_pool_for, pool};
  for (pool->count = 1; pool->count < count; ++pool->count) {
    tw_seat* const seat = &pool->seats[pool->count];
    *seat = (tw_seat){.state = TW_IDLE, .index = pool->count};
    sem_init(&seat->alarm, 0, 0);
    const int cause = pthread_create(&seat->thread, NULL, tw_serve, seat);
    if (cause == 0) continue;
    @name@_stop_pool(threads);
    errno = cause;
    return TENWELD_SYSTEM_ERROR;
  }
  return TENWELD_OK;
}

void @name@_stop_pool(tenweld_threads* threads) {
  if (threads == NULL || threads->parallel_for != tw_pool_for) return;
  tw_pool* const pool = threads->user;
  for (tw_seat* seat = pool->seats + 1; seat < pool->seats + pool->count && pool->process == getpid(); ++seat) {
    tw_post(seat, TW_STOPPED);
    pthread_join(seat->thread, NULL);
    sem_destroy(&seat->alarm);
  }
  free(pool);
  *threads = (tenweld_threads){1, NULL, NULL};
}
)template"
