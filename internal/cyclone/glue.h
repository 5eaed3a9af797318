// The C side of package cyclone. Go objects cross as cgo.Handle integers.
#ifndef DDSBUS_GLUE_H
#define DDSBUS_GLUE_H

#include <stddef.h>
#include <stdlib.h>

#include "version.h"

// bus_instance names one history in a writer's cache. Only the key reaches the wire.
typedef struct {
  unsigned char key[16];
  uint32_t page;
} bus_instance;

// The bits of cyclone.Change. The first two are those of RTPS's status info.
enum { BUS_STATUS_INFO = 3, BUS_KEY_ONLY = 4, BUS_HASH_ONLY = 8, BUS_HAS_INLINE_QOS = 16 };

enum { BUS_INLINE_QOS_SIZE = 36 };

enum { BUS_SHARED_PAGE = 1 << 30 };

// bus_identity returns what distinguishes an instance: of a shared page, only the page.
static inline bus_instance bus_identity(const bus_instance *instance) {
  return instance->page & BUS_SHARED_PAGE ? (bus_instance){.page = instance->page} : *instance;
}

// bus_serdata is a serialized sample. One that arrived from the network borrows Cyclone's receive
// buffers, which is safe because our reader cache hands it to Go and keeps nothing.
typedef struct {
  struct ddsi_serdata base;
  bus_instance instance;
  uint32_t size, capacity;
  const bus_fragment *fragments; // NULL if the sample is in bytes
  bool is_hash;                  // bytes is a key hash
  bool has_inline_qos;           // it follows the size bytes of the sample
  _Alignas(8) unsigned char bytes[];
} bus_serdata;

enum { BUS_BYTES_OFFSET = offsetof(bus_serdata, bytes) };

// bus_sample describes one sample of a batch. It is cyclone.Sample, field for field.
typedef struct {
  int64_t stamp;
  uint32_t offset, size;
  bus_instance instance;
  bool is_loaned;
  uint8_t change;
} bus_sample;

// bus_arrival is a sample on its way to Go.
typedef struct {
  const bus_serdata *sample;
  const unsigned char *bytes; // NULL if the sample is in several fragments
  uint64_t writer;            // the writer's instance handle
  int64_t stamp;
  uint32_t size;
  uint8_t change;
} bus_arrival;

// sertype.c
dds_entity_t bus_create_topic(dds_entity_t participant, const char *name, const char *type_name, bool keyed,
                              uint32_t key_size, const struct ddsi_sertype **type);
bus_serdata *bus_new_serdata(const struct ddsi_sertype *type, enum ddsi_serdata_kind kind, uint32_t size);
void bus_gather(const bus_serdata *sample, unsigned char *to, uint32_t size);

// spare.c
enum { BUS_SPARE_SIZE = 512 << 10 };
bus_serdata *bus_allocate(size_t size);
void bus_release(bus_serdata *d);
void bus_keep_spares(bool keep);

// endpoint.c
dds_entity_t bus_create_reader(dds_entity_t parent, dds_entity_t topic, const dds_qos_t *qos, uintptr_t handle);
dds_entity_t bus_create_writer(dds_entity_t parent, dds_entity_t topic, dds_qos_t *qos, uintptr_t handle);
int32_t bus_write(dds_entity_t writer, const struct ddsi_sertype *type, const unsigned char *bytes,
                  const bus_sample *samples, int32_t count);
bool bus_delivering(void);

// fastdds.c
// bus_add_inline_qos puts the sample's inline QoS in the submessage whose payload, from offset, Cyclone has asked for.
void bus_add_inline_qos(bus_serdata *sample, size_t offset, ddsrt_iovec_t *payload);

// handover.c
typedef struct {
  uintptr_t listener;
  bus_arrival *arrival;
} bus_handover_slot;
extern bus_handover_slot bus_handover;
void bus_set_handover(int ready, int done);
void bus_pin_deliveries(int change);
bool bus_hand_over(uintptr_t listener, bus_arrival *arrival);

// library.c
typedef struct {
  const char *path;      // empty if it is linked statically
  const char *constants; // its segment of read-only data
  size_t constants_size;
} bus_library;
bus_library bus_describe_library(void);
// bus_serdata_fits reports whether the library's ddsi_serdata is no larger than the headers say.
bool bus_serdata_fits(void);
// bus_redirect_import makes the library, and nothing else, call replacement for an imported function.
bool bus_redirect_import(const char *name, void *replacement);

// descriptors.c
void bus_redirect_descriptors(void);
int bus_count_reserved_descriptors(int enough);

// domain.c
void bus_init(void);
dds_entity_t bus_watch(dds_entity_t participant, int topic, uintptr_t handle);
enum { BUS_PARTICIPANTS, BUS_WRITERS, BUS_READERS };

#endif
