// A Cyclone type whose samples are serialized bytes. Go does all encoding, so the operations
// that convert to and from C structs refuse.
#include <dds/ddsrt/heap.h>
#include <dds/ddsrt/md5.h>
#include <string.h>

#include "glue.h"

typedef struct {
  struct ddsi_sertype base;
  uint32_t key_size; // Topic.KeySize
} bus_sertype;

static uint32_t get_key_size(const struct ddsi_sertype *type) { return ((const bus_sertype *)type)->key_size; }

static void free_serdata(struct ddsi_serdata *d) { bus_release((bus_serdata *)d); }

bus_serdata *bus_new_serdata(const struct ddsi_sertype *type, enum ddsi_serdata_kind kind, uint32_t size) {
  // Cyclone reads up to the next multiple of 4.
  const size_t padded = ((size_t)size + 3) & ~(size_t)3;
  bus_serdata *d = bus_allocate(padded);
  ddsi_serdata_init(&d->base, type, kind);
  d->instance = (bus_instance){0};
  d->size = (uint32_t)padded;
  d->fragments = NULL;
  d->is_hash = d->has_inline_qos = false;
  if (padded > 0) memset(d->bytes + padded - 4, 0, 4);
  return d;
}

void bus_gather(const bus_serdata *sample, unsigned char *to, uint32_t size) {
  uint32_t done = 0;
  // Fragments are in order and leave no gap, but they may overlap.
  for (const bus_fragment *f = sample->fragments; f != NULL && done < size; f = f->nextfrag) {
    const uint32_t end = f->maxp1 < size ? f->maxp1 : size;
    if (end <= done) continue;
    memcpy(to + done, BUS_FRAGMENT_BYTES(f) + (done - f->min), end - done);
    done = end;
  }
}

static const bus_serdata *ours(const struct ddsi_serdata *d) { return (const bus_serdata *)d; }

static bool same_instance(const struct ddsi_serdata *a, const struct ddsi_serdata *b) {
  const bus_instance x = bus_identity(&ours(a)->instance), y = bus_identity(&ours(b)->instance);
  return memcmp(&x, &y, sizeof x) == 0;
}

static uint32_t size_of(const struct ddsi_serdata *d) { return ours(d)->size; }

static struct ddsi_serdata *from_fragments(const struct ddsi_sertype *type, enum ddsi_serdata_kind kind,
                                           const bus_fragment *fragments, size_t size) {
  bus_serdata *d = bus_new_serdata(type, kind, 0);
  d->size = (uint32_t)size;
  d->fragments = fragments;
  return &d->base;
}

static struct ddsi_serdata *from_iovecs(const struct ddsi_sertype *type, enum ddsi_serdata_kind kind,
                                        ddsrt_msg_iovlen_t count, const ddsrt_iovec_t *iov, size_t size) {
  bus_serdata *d = bus_new_serdata(type, kind, (uint32_t)size);
  for (size_t i = 0, done = 0; i < (size_t)count && done < size; i++) {
    const size_t n = iov[i].iov_len < size - done ? iov[i].iov_len : size - done;
    memcpy(d->bytes + done, iov[i].iov_base, n);
    done += n;
  }
  return &d->base;
}

static struct ddsi_serdata *from_keyhash(const struct ddsi_sertype *type, const struct ddsi_keyhash *hash) {
  bus_serdata *d = bus_new_serdata(type, SDK_KEY, sizeof hash->value);
  memcpy(d->bytes, hash->value, sizeof hash->value);
  d->is_hash = true;
  return &d->base;
}

static struct ddsi_serdata *from_struct(const struct ddsi_sertype *type, enum ddsi_serdata_kind kind, const void *s) {
  return NULL;
}

static void copy_bytes(const struct ddsi_serdata *d, size_t offset, size_t size, void *to) {
  memcpy(to, ours(d)->bytes + offset, size);
}

static struct ddsi_serdata *lend_bytes(const struct ddsi_serdata *d, size_t offset, size_t size, ddsrt_iovec_t *iov) {
  if (ours(d)->has_inline_qos) bus_add_inline_qos((bus_serdata *)d, offset, iov);
  iov->iov_base = (void *)(ours(d)->bytes + offset);
  iov->iov_len = size;
  return ddsi_serdata_ref(d);
}

static void return_bytes(struct ddsi_serdata *d, const ddsrt_iovec_t *iov) { ddsi_serdata_unref(d); }

static bool to_struct(const struct ddsi_serdata *d, void *s, void **buffer, void *limit) { return false; }

static struct ddsi_serdata *to_instance(const struct ddsi_serdata *d) {
  bus_serdata *key = bus_new_serdata(d->type, SDK_KEY, 0);
  key->base.type = NULL;
  key->base.hash = d->hash;
  key->instance = ours(d)->instance;
  return &key->base;
}

static bool instance_to_struct(const struct ddsi_sertype *type, const struct ddsi_serdata *d, void *s, void **buffer,
                               void *limit) {
  return false;
}

static size_t print_serdata(const struct ddsi_sertype *type, const struct ddsi_serdata *d, char *to, size_t size) {
  return (size_t)snprintf(to, size, "%u bytes", ours(d)->size);
}

static void get_keyhash(const struct ddsi_serdata *d, struct ddsi_keyhash *hash, bool force_md5) {
  const uint32_t key_size = get_key_size(d->type);
  if (!force_md5 || key_size > sizeof hash->value) {
    memcpy(hash->value, ours(d)->instance.key, sizeof hash->value);
    return;
  }
  // DDS Security may send the hash unencrypted, and that of a short key is the key itself.
  ddsrt_md5_state_t md5;
  ddsrt_md5_init(&md5);
  ddsrt_md5_append(&md5, ours(d)->instance.key, key_size > 0 ? key_size : sizeof hash->value);
  ddsrt_md5_finish(&md5, hash->value);
}

static const struct ddsi_serdata_ops serdata_ops = {
    .eqkey = same_instance,
    .get_size = size_of,
    .from_ser = from_fragments,
    .from_ser_iov = from_iovecs,
    .from_keyhash = from_keyhash,
    .from_sample = from_struct,
    .to_ser = copy_bytes,
    .to_ser_ref = lend_bytes,
    .to_ser_unref = return_bytes,
    .to_sample = to_struct,
    .to_untyped = to_instance,
    .untyped_to_sample = instance_to_struct,
    .free = free_serdata,
    .print = print_serdata,
    .get_keyhash = get_keyhash,
};

static void free_sertype(struct ddsi_sertype *type) {
  ddsi_sertype_fini(type);
  ddsrt_free(type);
}

static void zero_structs(const struct ddsi_sertype *type, void *structs, size_t count) {}

static void free_structs(const struct ddsi_sertype *type, void **structs, size_t count, dds_free_op_t op) {}

// Cyclone has already compared the name and whether there is a key.
static bool same_sertype(const struct ddsi_sertype *a, const struct ddsi_sertype *b) { return get_key_size(a) == get_key_size(b); }

static uint32_t hash_sertype(const struct ddsi_sertype *type) { return 0; }

static const struct ddsi_sertype_ops sertype_ops = {
    .version = ddsi_sertype_v0,
    .free = free_sertype,
    .zero_samples = zero_structs,
    .free_samples = free_structs,
    .equal = same_sertype,
    .hash = hash_sertype,
};

dds_entity_t bus_create_topic(dds_entity_t participant, const char *name, const char *type_name, bool keyed,
                              uint32_t key_size, const struct ddsi_sertype **type) {
  bus_sertype *extended = ddsrt_calloc(1, sizeof *extended);
  extended->key_size = keyed ? key_size : 0; // so Cyclone never converts a keyless sample for a local reader
  struct ddsi_sertype *t = &extended->base;
  ddsi_sertype_init_flags(t, type_name, &sertype_ops, &serdata_ops, keyed ? 0 : DDSI_SERTYPE_FLAG_TOPICKIND_NO_KEY);
  const dds_entity_t topic = dds_create_topic_sertype(participant, name, &t, NULL, NULL, NULL);
  if (topic < 0)
    free_sertype(t);
  else
    *type = t;
  return topic;
}
