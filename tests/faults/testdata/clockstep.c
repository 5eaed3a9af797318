// A library for LD_PRELOAD. Once the file named in CLOCK_STEP_FILE exists, the C code of the process
// sees a wall clock that is an hour behind. The machine's clock does not change.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static time_t get_offset(void) {
  const int saved = errno;
  const time_t offset = access(getenv("CLOCK_STEP_FILE"), F_OK) == 0 ? 3600 : 0;
  errno = saved;
  return offset;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
  const int result = (int)syscall(SYS_clock_gettime, clock, time);
  if (clock == CLOCK_REALTIME) time->tv_sec -= get_offset();
  return result;
}

// A wait that began before the step goes on until the stepped clock reaches its deadline.
int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline) {
  int (*wait)(pthread_cond_t *, pthread_mutex_t *, const struct timespec *) = dlsym(RTLD_NEXT, "pthread_cond_timedwait");
  const time_t year_2001 = 1000000000;
  if (deadline->tv_sec < year_2001) return wait(condition, mutex, deadline); // on the monotonic clock
  for (;;) {
    const time_t offset = get_offset();
    const int result = wait(condition, mutex, &(struct timespec){deadline->tv_sec + offset, deadline->tv_nsec});
    if (result != ETIMEDOUT || get_offset() == offset) return result;
  }
}
