// Cyclone 0.10 waits on its sockets with select, and aborts the process if one is FD_SETSIZE or above.
// So descriptors below that are reserved when the program loads, and Cyclone's calls of socket and pipe
// are redirected here, to move a high descriptor onto a reserved one. Only freeing some beforehand
// would not do: another thread's accept could take them.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "glue.h"

enum { RESERVED_COUNT = 64, FIRST_RESERVED = FD_SETSIZE - RESERVED_COUNT };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool redirected, lent[RESERVED_COUNT];
// Each reserved descriptor is a duplicate of the placeholder until it is lent to Cyclone.
static int placeholder = -1;
static struct stat placeholder_status;

// The program may have closed all its descriptors since, and reused their numbers.
static bool is_placeholder(int fd) {
  struct stat status;
  return placeholder >= 0 && fstat(fd, &status) == 0 && status.st_dev == placeholder_status.st_dev &&
         status.st_ino == placeholder_status.st_ino;
}

__attribute__((constructor)) static void reserve_descriptors(void) {
  struct rlimit limit;
  if (!BUS_USES_SELECT || getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_max <= FD_SETSIZE) return;
  const int original = memfd_create("ddsbus-reserved", MFD_CLOEXEC);
  if (original < 0) return;
  fstat(original, &placeholder_status);
  placeholder = fcntl(original, F_DUPFD_CLOEXEC, FIRST_RESERVED - 1);
  for (int fd = placeholder; fd >= 0 && fd < FD_SETSIZE - 1;)
    if ((fd = fcntl(original, F_DUPFD_CLOEXEC, fd + 1)) >= FD_SETSIZE) close(fd);
  close(original);
}

// Returns fd, or a reserved descriptor in its place, or -1 if none is left.
static int move_below_limit(int fd) {
  if (fd < FD_SETSIZE) return fd;
  int moved = -1;
  pthread_mutex_lock(&mutex);
  for (int i = 0; i < RESERVED_COUNT && moved < 0; i++)
    if (FIRST_RESERVED + i != placeholder && is_placeholder(FIRST_RESERVED + i))
      lent[i] = (moved = dup2(fd, FIRST_RESERVED + i)) >= 0;
  pthread_mutex_unlock(&mutex);
  close(fd);
  if (moved < 0) errno = EMFILE;
  return moved;
}

static int close_or_reclaim(int fd) {
  if (fd < FIRST_RESERVED || fd >= FD_SETSIZE) return close(fd);
  pthread_mutex_lock(&mutex);
  const bool reclaimed = lent[fd - FIRST_RESERVED] && is_placeholder(placeholder) && dup3(placeholder, fd, O_CLOEXEC) >= 0;
  lent[fd - FIRST_RESERVED] = false;
  pthread_mutex_unlock(&mutex);
  return reclaimed ? 0 : close(fd);
}

static int open_low_socket(int domain, int type, int protocol) { return move_below_limit(socket(domain, type, protocol)); }

static int open_low_pipe(int fds[2]) {
  if (pipe(fds) != 0) return -1;
  if ((fds[0] = move_below_limit(fds[0])) >= 0) return 0; // Cyclone never waits on the other end
  close(fds[1]);
  return -1;
}

void bus_redirect_descriptors(void) {
  redirected = BUS_USES_SELECT && bus_redirect_import("close", close_or_reclaim) &&
               bus_redirect_import("socket", open_low_socket) && bus_redirect_import("pipe", open_low_pipe);
}

int bus_count_reserved_descriptors(int enough) {
  int count = 0;
  for (int fd = FIRST_RESERVED; redirected && fd < FD_SETSIZE && count < enough; fd++)
    count += fd != placeholder && is_placeholder(fd);
  return count;
}
