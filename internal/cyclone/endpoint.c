// Readers that hand each sample straight to Go, and writers that take a batch in one call.
#include <dds/ddsrt/heap.h>
#include <string.h>

#include "_cgo_export.h"
#include "glue.h"

// The domain for which this thread is delivering a sample, if any.
static _Thread_local const void *delivering;

bool bus_delivering(void) { return delivering != NULL; }

static const void *domain_of(const struct ddsi_sertype *type) { return ddsrt_atomic_ldvoidp(&type->gv); }

// A reader cache that stores nothing. The queue is in Go, so Cyclone's would only be a detour.
typedef struct {
  struct dds_rhc base;
  uintptr_t handle;
} cache;

static bool store(struct ddsi_rhc *rhc, const struct ddsi_writer_info *writer, struct ddsi_serdata *serdata,
                  struct ddsi_tkmap_instance *instance) {
  const bus_serdata *d = (const bus_serdata *)serdata;
  if (serdata->kind == SDK_EMPTY || d->has_inline_qos) return true;
  bus_arrival arrival = {.sample = d, .writer = writer->iid, .stamp = serdata->timestamp.v, .size = d->size};
  arrival.change = serdata->statusinfo & BUS_STATUS_INFO;
  if (serdata->kind == SDK_KEY) arrival.change |= BUS_KEY_ONLY | (d->is_hash ? BUS_HASH_ONLY : 0);
  if (d->fragments == NULL)
    arrival.bytes = d->bytes;
  else if (d->fragments->maxp1 >= d->size)
    arrival.bytes = BUS_FRAGMENT_BYTES(d->fragments);

  const uintptr_t listener = ((cache *)rhc)->handle;
  if (d->fragments != NULL && bus_hand_over(listener, &arrival)) return true;

  const void *outer = delivering;
  delivering = domain_of(serdata->type);
  goArrival(listener, &arrival);
  delivering = outer;
  return true;
}

static void writer_left(struct ddsi_rhc *rhc, const struct ddsi_writer_info *writer) {}
static void ownership_left(struct ddsi_rhc *rhc, const uint64_t writer) {}
static void free_cache(struct ddsi_rhc *rhc) { ddsrt_free(rhc); }
static dds_return_t associate(BUS_ASSOCIATE_PARAMS) { return DDS_RETCODE_OK; }

static const struct dds_rhc_ops cache_ops = {
    .rhc_ops = {BUS_VERSIONED_CACHE_OPS.store = store, .unregister_wr = writer_left,
                .relinquish_ownership = ownership_left, .free = free_cache},
    .associate = associate,
};

static void reader_matched(dds_entity_t reader, const dds_subscription_matched_status_t s, void *handle) {
  goMatch((uintptr_t)handle, s.last_publication_handle, s.current_count_change);
}

static void writer_matched(dds_entity_t writer, const dds_publication_matched_status_t s, void *handle) {
  goMatch((uintptr_t)handle, s.last_subscription_handle, s.current_count_change);
}

static void reader_refused(dds_entity_t reader, const dds_requested_incompatible_qos_status_t s, void *handle) {
  goIncompatible((uintptr_t)handle, s.last_policy_id);
}

static void writer_refused(dds_entity_t writer, const dds_offered_incompatible_qos_status_t s, void *handle) {
  goIncompatible((uintptr_t)handle, s.last_policy_id);
}

static void reader_liveliness(dds_entity_t reader, const dds_liveliness_changed_status_t s, void *handle) {
  if (s.not_alive_count_change > 0) goWriterNotAlive((uintptr_t)handle, s.last_publication_handle);
  goLiveliness((uintptr_t)handle, s.alive_count, s.not_alive_count);
}

static void writer_liveliness(dds_entity_t writer, const dds_liveliness_lost_status_t s, void *handle) {
  goLiveliness((uintptr_t)handle, 0, 1);
}

dds_entity_t bus_create_reader(dds_entity_t parent, dds_entity_t topic, const dds_qos_t *qos, uintptr_t handle) {
  cache *c = ddsrt_malloc(sizeof *c);
  *c = (cache){.base.common.ops = &cache_ops, .handle = handle};
  dds_listener_t *listener = dds_create_listener((void *)handle);
  dds_lset_subscription_matched(listener, reader_matched);
  dds_lset_requested_incompatible_qos(listener, reader_refused);
  dds_lset_liveliness_changed(listener, reader_liveliness);
  const dds_entity_t reader = dds_create_reader_rhc(parent, topic, qos, listener, &c->base);
  dds_delete_listener(listener);
  if (reader < 0) ddsrt_free(c);
  return reader;
}

dds_entity_t bus_create_writer(dds_entity_t parent, dds_entity_t topic, dds_qos_t *qos, uintptr_t handle) {
  bus_qset_batching(qos);
  dds_listener_t *listener = dds_create_listener((void *)handle);
  dds_lset_publication_matched(listener, writer_matched);
  dds_lset_offered_incompatible_qos(listener, writer_refused);
  dds_lset_liveliness_lost(listener, writer_liveliness);
  const dds_entity_t writer = dds_create_writer(parent, topic, qos, listener);
  dds_delete_listener(listener);
  return writer;
}

// The hash is 0 for the zero instance, which is the one that arriving samples have.
static uint32_t hash_of(const bus_instance *instance) {
  const bus_instance identity = bus_identity(instance);
  uint32_t words[sizeof identity / 4], hash = 0;
  memcpy(words, &identity, sizeof words);
  for (size_t i = 0; i < sizeof words / 4; i++) {
    hash = (hash ^ words[i]) * 0x9e3779b1u;
    hash ^= hash >> 15;
  }
  return hash;
}

static bus_serdata *copy_sample(const struct ddsi_sertype *type, const unsigned char *bytes, uint32_t size) {
  bus_serdata *d = bus_new_serdata(type, SDK_DATA, size);
  memcpy(d->bytes, bytes, size);
  return d;
}

// split_inline_qos moves the inline QoS at the end of the sample's size bytes behind the padded payload.
static void split_inline_qos(bus_serdata *d, uint32_t size) {
  const uint32_t payload_size = size - BUS_INLINE_QOS_SIZE;
  d->size -= BUS_INLINE_QOS_SIZE;
  memmove(d->bytes + d->size, d->bytes + payload_size, BUS_INLINE_QOS_SIZE);
  memset(d->bytes + payload_size, 0, d->size - payload_size);
  d->has_inline_qos = true;
}

static bus_serdata *adopt_loan(const unsigned char *bytes, uint32_t size) {
  bus_serdata *d = (bus_serdata *)(bytes - BUS_BYTES_OFFSET);
  for (d->size = size; d->size % 4 != 0; d->size++) d->bytes[d->size] = 0;
  ddsi_serdata_ref(&d->base);
  return d;
}

// bus_write returns how many samples the writer had room for, or an error code.
int32_t bus_write(dds_entity_t writer, const struct ddsi_sertype *type, const unsigned char *bytes,
                  const bus_sample *samples, int32_t count) {
  // A thread can be inside only one domain at a time.
  if (delivering != NULL && delivering != domain_of(type)) return 0;

  dds_return_t result = DDS_RETCODE_OK;
  int32_t written = 0;
  for (; written < count; written++) {
    const bus_sample *s = &samples[written];
    bus_serdata *d = s->is_loaned ? adopt_loan(bytes, s->size) : copy_sample(type, bytes + s->offset, s->size);
    if (s->change & BUS_HAS_INLINE_QOS) split_inline_qos(d, s->size);
    if (s->change & BUS_KEY_ONLY) d->base.kind = SDK_KEY;
    d->base.statusinfo = s->change & BUS_STATUS_INFO;
    d->instance = s->instance;
    d->base.hash = hash_of(&s->instance);
    d->base.timestamp.v = s->stamp;
    if ((result = dds_forwardcdr(writer, &d->base)) != DDS_RETCODE_OK) break;
  }
  dds_write_flush(writer);
  return result == DDS_RETCODE_OK || result == DDS_RETCODE_TIMEOUT ? written : result;
}
