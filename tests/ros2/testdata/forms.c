// "forms DOMAIN jazzy|lyrical" sends what rmw_cyclonedds of that distribution does. It prints each sample of /text
// and /keyed, and publishes it again on /text_again or /keyed_again. As Lyrical it also prints and repeats the
// requests of /echo, and after its first text it calls /go_echo with that. It runs for a minute.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <dds/dds.h>

#include "forms.h"

static dds_entity_t participant;

static dds_entity_t check(dds_entity_t result) {
  if (result < 0) {
    fprintf(stderr, "%s\n", dds_strretcode(result));
    exit(1);
  }
  return result;
}

// Writers are transient-local, so that none has to wait for its reader to be matched.
static dds_entity_t create_endpoint(bool is_writer, const dds_topic_descriptor_t *layout, const char *type_name,
                                    const char *topic_name, const char *user_data) {
  dds_topic_descriptor_t *descriptor = memcpy(malloc(sizeof *layout), layout, sizeof *layout);
  *(const char **)&descriptor->m_typename = type_name;
  *(uint32_t *)&descriptor->m_flagset &= ~(uint32_t)DDS_TOPIC_XTYPES_METADATA;
  const dds_entity_t topic = check(dds_create_topic(participant, descriptor, topic_name, NULL, NULL));
  dds_qos_t *qos = dds_create_qos();
  dds_qset_reliability(qos, DDS_RELIABILITY_RELIABLE, DDS_SECS(60));
  dds_qset_history(qos, DDS_HISTORY_KEEP_LAST, 10);
  dds_qset_durability_service(qos, 0, DDS_HISTORY_KEEP_LAST, 10, -1, -1, -1);
  const bool is_durable = strncmp(topic_name, "rt/", 3) == 0 && (is_writer || getenv("DURABLE") != NULL);
  dds_qset_durability(qos, is_durable ? DDS_DURABILITY_TRANSIENT_LOCAL : DDS_DURABILITY_VOLATILE);
  dds_qset_userdata(qos, user_data, strlen(user_data));
  return check(is_writer ? dds_create_writer(participant, topic, qos, NULL) : dds_create_reader(participant, topic, qos, NULL));
}

static bool take_sample(dds_entity_t reader, void *sample) {
  dds_sample_info_t info;
  return check(dds_take(reader, &sample, &info, 1, 1)) == 1 && info.valid_data;
}

static void print_compact(const char *label, const uint8_t *bytes, uint32_t size, int64_t number) {
  printf("%s", label);
  for (uint32_t i = 0; i + 1 < size; i += 2) printf(" %x", ((const uint16_t *)bytes)[i / 2]);
  printf(", %lld\n", (long long)number);
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  setvbuf(stdout, NULL, _IOLBF, 0);
  const bool is_lyrical = strcmp(argv[2], "lyrical") == 0;
  participant = check(dds_create_participant((dds_domainid_t)atoi(argv[1]), NULL, NULL));

  const char *request_type = "forms::srv::dds_::Echo_Request_", *reply_type = "forms::srv::dds_::Echo_Response_";
  const char *server = is_lyrical ? "serviceid= 1;sertypehash=RIHS01_0;" : "serviceid= 1;", *client = "clientid= 2;sertypehash=RIHS01_0;";
  const dds_entity_t replies = create_endpoint(true, &CompactCall_desc, reply_type, is_lyrical ? "rr/echoReply" : "rr/unusedReply", server);
  const dds_entity_t requests = create_endpoint(false, &CompactCall_desc, request_type, is_lyrical ? "rq/echoRequest" : "rq/unusedRequest", server);
  const dds_entity_t own_requests = is_lyrical ? create_endpoint(true, &CompactCall_desc, request_type, "rq/go_echoRequest", client) : 0;
  const dds_entity_t own_replies = is_lyrical ? create_endpoint(false, &CompactCall_desc, reply_type, "rr/go_echoReply", client) : 0;

  const dds_topic_descriptor_t *text_layout = is_lyrical ? &Compact_desc : &Wide_desc, *keyed_layout = is_lyrical ? &Keyed_desc : &Keyless_desc;
  const dds_entity_t text_writer = create_endpoint(true, text_layout, "forms::msg::dds_::Text_", "rt/text_again", "");
  const dds_entity_t text_reader = create_endpoint(false, text_layout, "forms::msg::dds_::Text_", "rt/text", "");
  const dds_entity_t keyed_writer = create_endpoint(true, keyed_layout, "forms::msg::dds_::Keyed_", "rt/keyed_again", "");
  const dds_entity_t keyed_reader = create_endpoint(false, keyed_layout, "forms::msg::dds_::Keyed_", "rt/keyed", "");
  puts("ready");

  Compact compact = {0};
  Wide wide = {0};
  Keyed keyed = {0};
  CompactCall call = {0};
  bool has_text = false, has_reply = false;
  for (int tick = 0; tick < 6000; tick++, dds_sleepfor(DDS_MSECS(10))) {
    if (is_lyrical && take_sample(text_reader, &compact)) {
      print_compact("text", compact.text._buffer, compact.text._length, compact.number);
      check(dds_write(text_writer, &compact));
      has_text = true;
    }
    if (!is_lyrical && take_sample(text_reader, &wide)) {
      printf("text");
      for (uint32_t i = 0; i < wide.text._length; i++) printf(" %x", wide.text._buffer[i]);
      printf(", %lld\n", (long long)wide.number);
      check(dds_write(text_writer, &wide));
    }
    if (take_sample(keyed_reader, &keyed)) {
      printf("keyed %d %d\n", keyed.id, keyed.value);
      check(dds_write(keyed_writer, &keyed));
    }
    if (dds_get_matched_subscriptions(replies, NULL, 0) > 0 && take_sample(requests, &call)) {
      print_compact("request", call.text._buffer, call.text._length, call.number);
      check(dds_write(replies, &call));
    }
    if (has_text && !has_reply && tick % 20 == 0) check(dds_write(own_requests, &(CompactCall){7, tick, compact.text, compact.number}));
    if (has_text && !has_reply && (has_reply = take_sample(own_replies, &call))) {
      print_compact("reply", call.text._buffer, call.text._length, call.number);
    }
  }
  return dds_delete(participant);
}
