// The library as a guest in the program's process: signals, fork and exit.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "glue.h"

bool glue_forked;
static bool has_connected;

// Blocks every signal but those of faults, and the two that Go's runtime sends itself.
void glue_block_signals(sigset_t *previous) {
  static const int exempt[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGURG, SIGPROF};
  sigset_t blocked;
  sigfillset(&blocked);
  for (size_t i = 0; i < sizeof exempt / sizeof *exempt; i++) sigdelset(&blocked, exempt[i]);
  pthread_sigmask(SIG_BLOCK, &blocked, previous);
}

static void request_exit_step(int operation) {
  if (!glue_forked && __atomic_load_n(&has_connected, __ATOMIC_RELAXED)) {
    datacenter_call(NULL, &(datacenter_request){.operation = (datacenter_operation)operation});
  }
}

// The first step of exit. Callbacks end before the static objects that they use are destroyed.
static void end_callbacks(void) { request_exit_step(GLUE_END_CALLBACKS); }

// The last step of exit. It follows the program's static destructors, so they can still publish.
__attribute__((destructor)) static void stop_all(void) { request_exit_step(GLUE_STOP_ALL); }

static void (*next_exit)(int status);

static void find_next_exit(void) {
  if (!next_exit) next_exit = (void (*)(int))dlsym(RTLD_NEXT, "exit");
}

// This replaces libc's exit, which has no hook that precedes every static destructor on any thread.
void exit(int status) {
  end_callbacks();
  find_next_exit();
  next_exit(status);
  __builtin_unreachable();
}

// This handler serves another thread than the main one that reaches libc's exit directly, as err does.
void glue_watch_for_exit(void) {
  if (!__atomic_exchange_n(&has_connected, true, __ATOMIC_RELAXED)) atexit(end_callbacks);
}

extern void *__dso_handle;
extern int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *dso) __attribute__((weak));
extern int OPENSSL_init_crypto(uint64_t options, const void *settings) __attribute__((weak));
enum { OPENSSL_INIT_NO_ATEXIT = 0x80000 };

static void end_callbacks_with_main_thread(void *unused) { end_callbacks(); }
static void mark_forked(void) { glue_forked = true; }

static sigset_t loading_mask;

// Go's runtime starts in a constructor between these two. All of its threads keep the signal mask
// that it starts with, so the kernel delivers the program's signals to the program's own threads.
__attribute__((constructor(101))) static void prepare_for_runtime(void) { glue_block_signals(&loading_mask); }

__attribute__((constructor)) static void finish_loading(void) {
  pthread_sigmask(SIG_SETMASK, &loading_mask, NULL);
  find_next_exit();  // dlsym is not safe in a signal handler
  pthread_atfork(NULL, NULL, mark_forked);
  // Returning from main calls libc's exit directly.
  // That runs its thread's destructors before any static one, however late that was registered.
  if (__cxa_thread_atexit_impl && syscall(SYS_gettid) == getpid()) {
    __cxa_thread_atexit_impl(end_callbacks_with_main_thread, NULL, &__dso_handle);
  }
  // With a keystore, stop_all encrypts after OpenSSL's exit handler would have freed its state.
  if (OPENSSL_init_crypto) OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
}
