// What the library's C and Go sources share. It is not installed.
#ifndef DATACENTER_GLUE_H
#define DATACENTER_GLUE_H

#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>

#include "c_api.h"

// Operations that only process.c requests.
enum { GLUE_END_CALLBACKS = -1, GLUE_STOP_ALL = -2 };

// A request on its way through Go. It is on the calling thread's stack.
typedef struct {
  datacenter_api *api;
  const datacenter_request *request;
  datacenter_api *caller;  // the API whose callback makes the request, or NULL
  int result;
  sem_t finished;
} glue_call;

// What goCall returns. After GLUE_PENDING a goroutine sets the result and posts the semaphore.
enum { GLUE_FINISHED, GLUE_PENDING, GLUE_UNKNOWN_API };

// datacenter_api.batch_state is these flags and, below them, the number of bytes in the batch.
#define GLUE_BATCH_OPEN (UINT64_C(1) << 63)
#define GLUE_BATCH_WRITING (UINT64_C(1) << 62)
enum { GLUE_BATCH_CAPACITY = 64 << 10 };

// A message in a batch is this header, the topic and the payload, with no padding.
typedef struct {
  uint16_t topic_size, message_size;
} glue_batch_header;

// A bus.ReceiveBatch. Each uintptr_t is the address of Go memory that is valid during glue_invoke_batch.
enum { GLUE_RECEIVE_BATCH_LENGTH = 256 };
typedef struct {
  uintptr_t topic, payload;
  uint32_t topic_size, payload_size;
  uintptr_t unsubscribed;  // of a uint32_t
} glue_received_message;
typedef struct {
  uintptr_t slot, expected_slot_value;  // the slot has another value once the SPI has been replaced
  uintptr_t stopped, started_count;     // each of a uint32_t
  uint32_t message_count;
  glue_received_message messages[GLUE_RECEIVE_BATCH_LENGTH];
} glue_receive_batch;

// call.c
// api and callback are the addresses of a datacenter_api and a datacenter_callback. Both functions
// return what the callback last returned.
char *glue_invoke(uintptr_t api, uintptr_t callback, const char *topic, size_t topic_size, const char *message,
                  size_t message_size, uint64_t id, int ok);
char *glue_invoke_batch(uintptr_t api, uintptr_t callback, const glue_receive_batch *batch);
void glue_assign(const datacenter_request *request, const void *data, size_t size);
void glue_destroy(datacenter_object object);

// process.c
extern bool glue_forked;
void glue_block_signals(sigset_t *previous);
void glue_watch_for_exit(void);

#endif
