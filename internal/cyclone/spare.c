// The C half of spare.go.
#include <dds/ddsrt/heap.h>
#include <pthread.h>

#include "glue.h"

// glibc gives freed memory back to the kernel at once, until it has seen a large block freed. A
// window of small samples would otherwise be paged in afresh after every acknowledgement.
__attribute__((constructor)) static void raise_malloc_thresholds(void) {
  void *volatile block = malloc(12 << 20);
  free(block);
}

#define MAX_SPARES 16

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bus_serdata *spares[MAX_SPARES];
static int count;
static bool keeping;

static bus_serdata *take_spare(void) {
  pthread_mutex_lock(&lock);
  bus_serdata *d = count > 0 ? spares[--count] : NULL;
  pthread_mutex_unlock(&lock);
  return d;
}

bus_serdata *bus_allocate(size_t size) {
  bus_serdata *d = size >= BUS_SPARE_SIZE ? take_spare() : NULL;
  if (d != NULL && d->capacity >= size && d->capacity / 2 <= size) return d;
  ddsrt_free(d);
  d = ddsrt_malloc(sizeof *d + size);
  d->capacity = (uint32_t)size;
  return d;
}

void bus_release(bus_serdata *d) {
  bool kept = false;
  if (d->capacity >= BUS_SPARE_SIZE) {
    pthread_mutex_lock(&lock);
    if ((kept = keeping && count < MAX_SPARES)) spares[count++] = d;
    pthread_mutex_unlock(&lock);
  }
  if (!kept) ddsrt_free(d);
}

void bus_keep_spares(bool keep) {
  pthread_mutex_lock(&lock);
  keeping = keep;
  while (!keep && count > 0) ddsrt_free(spares[--count]);
  pthread_mutex_unlock(&lock);
}
