// The C half of batch.go.
#include <string.h>
#include <time.h>

#include "glue.h"

// Every publisher accepts a message within these sizes, so its result is known before Go sees it.
enum { MAX_BATCHED_TOPIC = 128, MAX_BATCHED_MESSAGE = 8192 };

// It takes no lock, as a signal handler that interrupts it may stop the publisher or call exit.
static bool append_to_batch(datacenter_api *api, const char *topic, size_t topic_size, const char *message,
                            size_t message_size) {
  if (topic_size == 0 || topic_size > MAX_BATCHED_TOPIC || message_size > MAX_BATCHED_MESSAGE) return false;
  const glue_batch_header header = {(uint16_t)topic_size, (uint16_t)message_size};
  const size_t size = sizeof header + topic_size + message_size;

  uint64_t state = __atomic_load_n(&api->batch_state, __ATOMIC_RELAXED);
  const uint64_t offset = state ^ GLUE_BATCH_OPEN;  // above the capacity if it is closed or being written
  uint64_t writing = state | GLUE_BATCH_WRITING;
  if (offset + size > GLUE_BATCH_CAPACITY ||
      !__atomic_compare_exchange_n(&api->batch_state, &state, writing, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
    return false;
  }
  char *record = api->batch + offset;
  memcpy(record, &header, sizeof header);
  memcpy(record + sizeof header, topic, topic_size);
  memcpy(record + sizeof header + topic_size, message, message_size);
  if (__atomic_compare_exchange_n(&api->batch_state, &writing, state + size, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
    return true;
  }
  // Go has closed the batch meanwhile, without this message.
  __atomic_store_n(&api->batch_state, 0, __ATOMIC_RELEASE);
  return false;
}

static int64_t get_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int datacenter_publish(datacenter_api *api, const char *topic, size_t topic_size, const char *message, size_t message_size) {
  if (!glue_forked && append_to_batch(api, topic, topic_size, message, message_size)) return 1;
  static _Thread_local int64_t returned_at;
  const datacenter_request request = {
      .operation = DATACENTER_PUB_MSG,
      .text = {topic, topic_size},
      .payload = {message, message_size},
      .number = get_nanoseconds() - returned_at,
  };
  const int result = datacenter_call(api, &request);
  returned_at = get_nanoseconds();
  return result;
}
