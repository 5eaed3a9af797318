// The C interface of libdatacenter, which the C++ headers are written on. Programs use those headers.
//
// Installed programs depend on these layouts and values, so a change needs a new soname.
#ifndef DATACENTER_DETAIL_C_API_H
#define DATACENTER_DETAIL_C_API_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The address of a datacenter_api identifies an API. The caller zeroes it, and the library owns its fields.
typedef struct {
  uint64_t batch_state;
  char *batch;
} datacenter_api;

typedef struct {
  const char *data;
  size_t size;
} datacenter_bytes;

// An object that a request gives to the library, which calls destroy once, on any thread.
typedef struct {
  void *pointer;
  void (*destroy)(void *pointer);
} datacenter_object;

// The arguments of a callback. They are valid until it returns.
typedef struct {
  datacenter_bytes topic, message;
  uint64_t id;  // the requestID of a reply, or the handle of a request, which the callback then owns
  int ok;       // whether a call succeeded, or whether a subscription begins
} datacenter_event;

typedef struct {
  // Returns NULL, or the text of an exception in memory from malloc. NULL itself means no callback.
  char *(*invoke)(void *context, const datacenter_event *event);
  datacenter_object context;
  const void *spi;  // the address that DATACENTER_FORGET_SPI names, or NULL
} datacenter_callback;

// Each operation is the method of that name. The comments list the fields of the request that it reads.
typedef enum {
  // These take no API, but for DATACENTER_CREATE. The first two output the owner of the API of that name.
  DATACENTER_CREATE = 1,              // text, number (MBApiType), owner, callback
  DATACENTER_GET,                     // text, number (MBApiType, or 0 for any)
  DATACENTER_RELEASE_BY_NAME,         // text
  DATACENTER_CLEAR,                   // names, number (their count)
  DATACENTER_SET_DEFAULT_NODE_NAME,   // text
  DATACENTER_FORGET_SPI,              // callback.spi
  DATACENTER_REPORT_MISSING_OVERRIDE, // text (the method)
  DATACENTER_DROP_REQUEST,            // number (the handle)

  DATACENTER_DESTROY = 32,
  DATACENTER_CONNECT,  // text
  DATACENTER_STOP,
  DATACENTER_RELEASE,
  DATACENTER_JOIN,
  DATACENTER_IS_CONNECTED,
  DATACENTER_SERVER_NAME,
  DATACENTER_SET_NODE_NAME,        // text
  DATACENTER_SET_HOST,             // text, number
  DATACENTER_SET_HIGH_WATER_MARK,  // number
  DATACENTER_SET_MSG_EXPIRES,      // number
  DATACENTER_GET_MONITORING_INFO,
  DATACENTER_LAST_ERROR,    // returns the status code
  DATACENTER_REGISTER_SPI,  // callback
  DATACENTER_SET_DURABILITY,
  DATACENTER_SET_DEPTH,  // number
  DATACENTER_SET_KEEP_ALL,
  DATACENTER_PUB_MSG,        // text, payload, number (nanoseconds since the thread's last one)
  DATACENTER_SUB_NOTIFY,     // callback
  DATACENTER_UNSUB_NOTIFY,   // callback
  DATACENTER_SUB_MSG,        // text
  DATACENTER_UNSUB_MSG,      // text
  DATACENTER_REP_MSG,        // payload, number (the handle)
  DATACENTER_REQ_MSG_SYNC,   // payload, number (the timeout)
  DATACENTER_REQ_MSG_ASYNC,  // payload, number (the requestID)
} datacenter_operation;

typedef struct {
  datacenter_operation operation;
  datacenter_bytes text, payload;
  int64_t number;
  const datacenter_bytes *names;
  datacenter_object owner;
  datacenter_callback callback;
  // An operation that has an output calls assign with it, on any thread, before it returns.
  void (*assign)(void *output, const void *data, size_t size);
  void *output;
} datacenter_request;

// Performs a request. It returns 1 for true or for no result, and 0 for false.
int datacenter_call(datacenter_api *api, const datacenter_request *request);

// DATACENTER_PUB_MSG, with a fast path for bursts.
int datacenter_publish(datacenter_api *api, const char *topic, size_t topic_size, const char *message, size_t message_size);

#ifdef __cplusplus
}
#endif

#endif
