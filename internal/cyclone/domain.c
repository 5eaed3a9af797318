// Cyclone's log and its built-in discovery topics, passed on to Go.
#define _GNU_SOURCE
#include <stdio.h>

#include <dds/ddsrt/log.h>

#include "_cgo_export.h"
#include "glue.h"

#if BUS_HAS_LOG_SINK

static void on_log(void *unused, const dds_log_data_t *line) { goLog((char *)line->message, line->size); }
static void divert_log(void) { dds_set_log_sink(on_log, NULL); }
static void restore_stderr(void) {}

#else

// Cyclone keeps the stream that stderr is while it starts, so for that long it is one of ours.
static FILE *real_stderr;

static ssize_t on_log(void *unused, const char *line, size_t size) {
  goLog((char *)line, size);
  return (ssize_t)size;
}

static void divert_log(void) {
  static FILE *ours;
  if (!ours) ours = fopencookie(NULL, "w", (cookie_io_functions_t){.write = on_log});
  real_stderr = stderr;
  if (ours) stderr = ours;
  dds_set_log_mask(dds_get_log_mask()); // starts the log that belongs to no domain
}

static void restore_stderr(void) { stderr = real_stderr; }

#endif

dds_entity_t bus_create_domain(dds_domainid_t id, const char *config) {
  divert_log();
  const dds_entity_t domain = dds_create_domain(id, config);
  restore_stderr();
  return domain;
}

void bus_init(void) {
  bus_redirect_descriptors();
  // This entity keeps the library initialised between domains, and with it the state that it
  // holds for each of Go's threads.
  dds_create_guardcondition(DDS_CYCLONEDDS_HANDLE);
}

static void take_all(dds_entity_t reader, void *handle) {
  void *sample = NULL;
  dds_sample_info_t info;
  while (dds_take(reader, &sample, &info, 1, 1) == 1) {
    goDiscovery((uintptr_t)handle, sample, info.instance_handle,
                info.valid_data && info.instance_state == DDS_IST_ALIVE);
    dds_return_loan(reader, &sample, 1);
    sample = NULL;
  }
}

dds_entity_t bus_watch(dds_entity_t participant, int topic, uintptr_t handle) {
  static const dds_entity_t topics[] = {
      [BUS_PARTICIPANTS] = DDS_BUILTIN_TOPIC_DCPSPARTICIPANT,
      [BUS_WRITERS] = DDS_BUILTIN_TOPIC_DCPSPUBLICATION,
      [BUS_READERS] = DDS_BUILTIN_TOPIC_DCPSSUBSCRIPTION,
  };
  const dds_entity_t reader = dds_create_reader(participant, topics[topic], NULL, NULL);
  if (reader < 0) return reader;
  // Taking what is there first, and again once the listener is set, misses nothing.
  take_all(reader, (void *)handle);
  dds_listener_t *listener = dds_create_listener((void *)handle);
  dds_lset_data_available(listener, take_all);
  dds_set_listener(reader, listener);
  dds_delete_listener(listener);
  take_all(reader, (void *)handle);
  return reader;
}
