// The C half of handover.go.
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <time.h>

#include "glue.h"

// Each sample adds SAMPLE_HEAT and its size to a thread's heat, which cools by one each nanosecond.
// The cap lets dense traffic pause without being taken for sparse.
#define SAMPLE_HEAT 3000000
#define DENSE_HEAT (3 * SAMPLE_HEAT)
#define MAX_HEAT (50 * SAMPLE_HEAT)

bus_handover_slot bus_handover;

static pthread_mutex_t slot_lock = PTHREAD_MUTEX_INITIALIZER;
static int ready_fd = -1, done_fd = -1;
static atomic_int pins;

void bus_set_handover(int ready, int done) {
  pthread_mutex_lock(&slot_lock);
  ready_fd = ready;
  done_fd = done;
  pthread_mutex_unlock(&slot_lock);
}

void bus_pin_deliveries(int change) { atomic_fetch_add(&pins, change); }

static bool is_sparse(uint32_t size) {
  static _Thread_local int64_t cold_at;
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  const int64_t now = (int64_t)t.tv_sec * 1000000000 + t.tv_nsec;
  const int64_t heat = cold_at > now ? cold_at - now : 0;
  const int64_t hotter = heat + SAMPLE_HEAT + size;
  cold_at = now + (hotter < MAX_HEAT ? hotter : MAX_HEAT);
  return heat < DENSE_HEAT;
}

bool bus_hand_over(uintptr_t listener, bus_arrival *arrival) {
  if (!is_sparse(arrival->size) || pthread_mutex_trylock(&slot_lock) != 0) return false;
  bus_handover = (bus_handover_slot){listener, arrival};
  const bool handed = atomic_load(&pins) == 0 && ready_fd >= 0 && eventfd_write(ready_fd, 1) == 0;
  for (eventfd_t unused; handed && eventfd_read(done_fd, &unused) != 0 && errno == EINTR;) {
  }
  pthread_mutex_unlock(&slot_lock);
  return handed;
}
