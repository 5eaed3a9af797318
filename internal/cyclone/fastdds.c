// The uses of Cyclone's private structures that let a server answer rmw_fastrtps clients. fastdds.go
// enables them only on tested versions, and each checks what it is about to change.
#include "private.h"

#include <dds/ddsi/ddsi_builtin_topic_if.h>
#include <dds/ddsi/ddsi_entity.h>
#include <dds/ddsi/ddsi_proxy_endpoint.h>

// Inline QoS in replies.
//
// Cyclone writes no inline QoS for an application, and its own only in the first fragment of a sample.
// Fast DDS (2.6 to 3.6) keeps that of whichever fragment arrives first, so each one needs the request's
// identity. Cyclone asks the sample for the payload of each submessage, retransmissions included, after
// it has written the header and before it sets the length or encrypts. The iovec that it passes is a field
// of the message under construction.

// xmsg has the layout of Cyclone's outgoing message (ddsi_xmsg.c), which no header declares.
typedef struct {
  const void *pool;
  size_t capacity, size; // of the submessages
  int has_parameters;
  const struct ddsi_serdata *sample;
  ddsrt_iovec_t payload;
#ifdef DDS_HAS_SECURITY
  const void *encrypted_payload;
  struct {
    unsigned flags;
    int64_t handles[2];
  } security;
#endif
  int64_t max_delay;
  unsigned kind;
  struct {
    ddsi_guid_t writer;
    uint64_t sequence_number;
    uint32_t fragment_number, reader_id_offset;
  } origin;
  unsigned destination_mode;
  ddsi_xlocator_t destination;
  const void *link;
  unsigned char *buffer; // INFO_SRC, INFO_DST, and then the submessages
} xmsg;

enum { KIND_DATA = 1, KIND_LAST_RETRANSMISSION = 3, TO_ONE_ADDRESS = 1, TO_ADDRESS_SET = 2 };

// RTPS 2.5, 9.4.5.
enum { INFO_TS = 0x09, INFO_SRC = 0x0c, INFO_DST = 0x0e, DATA = 0x15, DATA_FRAG = 0x16, INLINE_QOS_FLAG = 0x02 };
enum { INFO_TS_SIZE = 12, INFO_SRC_SIZE = 24, INFO_DST_SIZE = 16, DATA_SIZE = 24, KEY_HASH_QOS_SIZE = 24 };

typedef struct {
  uint8_t id, flags;
  uint16_t length, extra_flags, octets_to_inline_qos;
  uint32_t reader_id, writer_id, sequence_number[2];
  // Only in DATA_FRAG:
  uint32_t first_fragment;
  uint16_t fragment_count, fragment_size;
  uint32_t sample_size;
} data_header;

static bool has_check_failed;

static bool has_expected_fields(const xmsg *message, const struct ddsi_domaingv *gv) {
  return message->pool == gv->xmsgpool && message->sample == NULL && message->size >= DATA_SIZE &&
         message->size <= message->capacity && message->kind >= KIND_DATA && message->kind <= KIND_LAST_RETRANSMISSION &&
         (message->destination_mode == TO_ONE_ADDRESS || message->destination_mode == TO_ADDRESS_SET);
}

// append_inline_qos changes nothing unless the message ends with the header for that offset of the sample.
static bool append_inline_qos(xmsg *message, const bus_serdata *sample, size_t offset) {
  if (!has_expected_fields(message, ddsrt_atomic_ldvoidp(&sample->base.type->gv))) return false;
  if (message->buffer[0] != INFO_SRC || message->buffer[INFO_SRC_SIZE] != INFO_DST) return false;
  unsigned char *submessages = message->buffer + INFO_SRC_SIZE + INFO_DST_SIZE;
  const size_t start = submessages[0] == INFO_TS ? INFO_TS_SIZE : 0;
  data_header *header = (data_header *)(submessages + start);
  const size_t end = start + (header->id == DATA_FRAG ? sizeof *header : DATA_SIZE);

  // A reader may ask for a key hash, which means nothing on a topic without a key and is overwritten.
  if (message->size != end + (header->flags & INLINE_QOS_FLAG ? KEY_HASH_QOS_SIZE : 0)) return false;
  if (start + offsetof(data_header, reader_id) + header->octets_to_inline_qos != end) return false;
  const bool is_whole = header->id == DATA && offset == 0;
  const bool is_fragment = header->id == DATA_FRAG && header->sample_size == sample->size &&
                           (size_t)(header->first_fragment - 1) * header->fragment_size == offset;
  if (!(is_whole || is_fragment) || end + BUS_INLINE_QOS_SIZE > message->capacity) return false;

  memcpy(submessages + end, sample->bytes + sample->size, BUS_INLINE_QOS_SIZE);
  header->flags |= INLINE_QOS_FLAG;
  message->size = end + BUS_INLINE_QOS_SIZE;
  return true;
}

void bus_add_inline_qos(bus_serdata *sample, size_t offset, ddsrt_iovec_t *payload) {
  if (append_inline_qos((xmsg *)((char *)payload - offsetof(xmsg, payload)), sample, offset)) return;
  // Readers that expect a header will see the sample, and zeros are no client's header.
  enum { ENCAPSULATION_SIZE = 4 };
  if (sample->size > ENCAPSULATION_SIZE) memset(sample->bytes + ENCAPSULATION_SIZE, 0, sample->size - ENCAPSULATION_SIZE);
  __atomic_store_n(&has_check_failed, true, __ATOMIC_RELAXED);
}

bool bus_has_inline_qos_failed(void) { return __atomic_load_n(&has_check_failed, __ATOMIC_RELAXED); }

// The first request.
//
// A client may send it before its writer has been discovered here. Cyclone would then skip it, with all
// else that the first heartbeat of another vendor's writer announces. So a new Fast DDS request writer is
// recorded as having announced one sample, which Cyclone requests as soon as a reader matches. Fast DDS
// ignores that until the sample exists, and never repeats one that it wrote before it knew the reader.

typedef void endpoint_reporter(const struct ddsi_entity_common *entity, ddsrt_wctime_t time, bool is_alive, void *argument);

static endpoint_reporter *report_endpoint; // Cyclone's own, which is the same in every instance

static bool is_new_request_writer(const struct ddsi_proxy_writer *writer) {
  const struct ddsi_domaingv *gv = writer->e.gv;
  const bool has_expected_layout = writer->dqueue == gv->user_dqueue && writer->evq == gv->xevents;
  return has_expected_layout && writer->local_matching_inprogress && !writer->have_seen_heartbeat && writer->last_seq == 0 &&
         writer->c.vendor.id[0] == 0x01 && writer->c.vendor.id[1] == 0x0f &&
         writer->c.xqos->durability.kind == DDS_DURABILITY_VOLATILE && strncmp(writer->c.xqos->topic_name, "rq/", 3) == 0;
}

// Cyclone reports a new remote writer under its lock, before it matches any reader.
static void on_endpoint(const struct ddsi_entity_common *entity, ddsrt_wctime_t time, bool is_alive, void *argument) {
  struct ddsi_proxy_writer *writer = (struct ddsi_proxy_writer *)entity;
  if (is_alive && entity->kind == DDSI_EK_PROXY_WRITER && is_new_request_writer(writer)) {
    writer->have_seen_heartbeat = 1;
    writer->last_seq = 1;
  }
  __atomic_load_n(&report_endpoint, __ATOMIC_ACQUIRE)(entity, time, is_alive, argument);
}

bool bus_recover_first_requests(struct ddsi_domaingv *gv) {
  // An instance stores the interface just ahead of gv, and the pointer to it is among gv's last fields.
  struct ddsi_builtin_topic_interface *interface = gv->builtin_topic_interface;
  if ((void *)(interface + 1) != (void *)gv) return false;
  if (interface->builtintopic_write_endpoint == on_endpoint) return true;
  __atomic_store_n(&report_endpoint, interface->builtintopic_write_endpoint, __ATOMIC_RELEASE);
  __atomic_store_n(&interface->builtintopic_write_endpoint, on_endpoint, __ATOMIC_RELEASE);
  return true;
}
