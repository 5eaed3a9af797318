// The crossings between the program and Go, in both directions.
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "_cgo_export.h"
#include "glue.h"

enum { STATUS_NOT_CONNECTED = -2 };

// The API whose callback this thread is running.
static _Thread_local datacenter_api *running_api;

char *glue_invoke(uintptr_t api, uintptr_t callback, const char *topic, size_t topic_size, const char *message,
                  size_t message_size, uint64_t id, int ok) {
  const datacenter_callback *function = (const datacenter_callback *)callback;
  const datacenter_event event = {{topic, topic_size}, {message, message_size}, id, ok};
  running_api = (datacenter_api *)api;
  char *exception = function->invoke(function->context.pointer, &event);
  running_api = NULL;
  return exception;
}

static bool is_flag_set(uintptr_t address) { return __atomic_load_n((const uint32_t *)address, __ATOMIC_ACQUIRE) != 0; }

char *glue_invoke_batch(uintptr_t api, uintptr_t callback, const glue_receive_batch *batch) {
  const datacenter_callback *function = (const datacenter_callback *)callback;
  char *exception = NULL;
  running_api = (datacenter_api *)api;
  for (uint32_t i = 0; i < batch->message_count && !exception; i++) {
    const glue_received_message *message = &batch->messages[i];
    const bool is_replaced = __atomic_load_n((const uintptr_t *)batch->slot, __ATOMIC_ACQUIRE) != batch->expected_slot_value;
    if (is_replaced || is_flag_set(batch->stopped) || is_flag_set(message->unsubscribed)) break;
    __atomic_store_n((uint32_t *)batch->started_count, i + 1, __ATOMIC_RELEASE);
    const datacenter_event event = {
        {(const char *)message->topic, message->topic_size}, {(const char *)message->payload, message->payload_size}, 0, true};
    exception = function->invoke(function->context.pointer, &event);
  }
  running_api = NULL;
  return exception;
}

void glue_assign(const datacenter_request *request, const void *data, size_t size) {
  if (request->assign) request->assign(request->output, data, size);
}

void glue_destroy(datacenter_object object) {
  if (object.destroy) object.destroy(object.pointer);
}

// LeakSanitizer does not scan Go's heap, so it would report every object that only Go points to.
extern void __lsan_ignore_object(const void *pointer) __attribute__((weak));

static void mark_reachable(datacenter_object object) {
  if (__lsan_ignore_object && object.destroy) __lsan_ignore_object(object.pointer);
}

// Fails a request that no API can serve.
static int refuse(const datacenter_request *request, const char *reason) {
  if (request->operation == DATACENTER_LAST_ERROR) {
    glue_assign(request, reason, strlen(reason));
    return STATUS_NOT_CONNECTED;
  }
  // An API whose methods fail is safer than a null pointer, which few programs check for.
  if (request->operation == DATACENTER_CREATE) glue_assign(request, request->owner.pointer, 0);
  glue_destroy(request->owner);
  glue_destroy(request->callback.context);
  return 0;
}

static int refuse_after_fork(const datacenter_request *request) {
  static const char reason[] =
      "not connected: this process is the child of a fork, which has none of libdatacenter's threads; "
      "call exec after fork, or start the program in the foreground";
  static bool logged;
  const datacenter_operation operation = request->operation;
  const bool is_destructor =
      operation == DATACENTER_DESTROY || operation == DATACENTER_FORGET_SPI || operation == DATACENTER_DROP_REQUEST;
  if (!is_destructor && !__atomic_exchange_n(&logged, true, __ATOMIC_RELAXED)) fprintf(stderr, "ddsbus: %s\n", reason);
  return refuse(request, reason);
}

// A signal handler without SA_ONSTACK would overflow a goroutine's stack, and one that calls the
// library would re-enter the runtime. So a thread of the program runs Go code only with its signals
// blocked, and waits for a slow operation here, where it can handle them.
static int call_from_program_thread(glue_call *call) {
  int cancel_state;
  sigset_t mask;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  sem_init(&call->finished, 0, 0);
  glue_block_signals(&mask);
  const int status = goCall(call);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  while (status == GLUE_PENDING && sem_wait(&call->finished) != 0 && errno == EINTR) {
  }
  sem_destroy(&call->finished);
  pthread_setcancelstate(cancel_state, NULL);
  return status;
}

int datacenter_call(datacenter_api *api, const datacenter_request *request) {
  if (glue_forked) return refuse_after_fork(request);
  mark_reachable(request->owner);
  mark_reachable(request->callback.context);
  if (request->operation == DATACENTER_CONNECT) glue_watch_for_exit();

  glue_call call = {.api = api, .request = request, .caller = running_api};
  const int status = call.caller ? goCall(&call) : call_from_program_thread(&call);
  return status == GLUE_UNKNOWN_API ? refuse(request, "not connected: the API has been released") : call.result;
}
