// "adder DOMAIN server|client" is one end of /add_two_ints, in the protocol of rmw_cyclonedds. Like
// that, it works only with peers whose reader and writer advertise the same id.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <dds/dds.h>

#include "adder.h"

typedef example_interfaces_srv_dds__AddTwoInts_Request_ request;
typedef example_interfaces_srv_dds__AddTwoInts_Response_ response;

static dds_entity_t must(dds_entity_t result) {
  if (result < 0) {
    fprintf(stderr, "%s\n", dds_strretcode(result));
    exit(1);
  }
  return result;
}

// id_of frees the endpoint, and returns the key and value from its user_data, or "".
static char *id_of(dds_builtintopic_endpoint_t *endpoint, const char *key) {
  void *data = NULL;
  size_t size;
  if (endpoint == NULL) return strdup("");
  dds_qget_userdata(endpoint->qos, &data, &size);
  const char *pair = data ? strstr(data, key) : NULL;
  char *id = pair ? strndup(pair, strcspn(pair, ";")) : strdup("");
  dds_free(data);
  dds_builtintopic_free_endpoint(endpoint);
  return id;
}

// await_peer returns once the writer has a reader with the same id as theirs, one of the reader's writers.
static void await_peer(dds_entity_t reader, dds_instance_handle_t theirs, dds_entity_t writer, const char *key) {
  for (int tries = 0; tries < 60000; tries++, dds_sleepfor(DDS_MSECS(1))) {
    if (theirs == 0) dds_get_matched_publications(reader, &theirs, 1);
    char *wanted = id_of(dds_get_matched_publication_data(reader, theirs), key);
    dds_instance_handle_t readers[16];
    bool found = false;
    for (int i = must(dds_get_matched_subscriptions(writer, readers, 16)) - 1; i >= 0 && i < 16; i--) {
      char *id = id_of(dds_get_matched_subscription_data(writer, readers[i]), key);
      found |= *id && strcmp(id, wanted) == 0;
      free(id);
    }
    free(wanted);
    if (found) return;
  }
  must(DDS_RETCODE_TIMEOUT);
}

static dds_instance_handle_t take(dds_entity_t reader, void *sample) {
  for (int tries = 0; tries < 60000; tries++, dds_sleepfor(DDS_MSECS(1))) {
    dds_sample_info_t info;
    if (must(dds_take(reader, &sample, &info, 1, 1)) == 1 && info.valid_data) return info.publication_handle;
  }
  return (dds_instance_handle_t)must(DDS_RETCODE_TIMEOUT);
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  const bool server = strcmp(argv[2], "server") == 0;
  const dds_entity_t participant = must(dds_create_participant((dds_domainid_t)atoi(argv[1]), NULL, NULL));
  const dds_entity_t requests = must(dds_create_topic(
      participant, &example_interfaces_srv_dds__AddTwoInts_Request__desc, "rq/add_two_intsRequest", NULL, NULL));
  const dds_entity_t replies = must(dds_create_topic(
      participant, &example_interfaces_srv_dds__AddTwoInts_Response__desc, "rr/add_two_intsReply", NULL, NULL));
  dds_qos_t *qos = dds_create_qos();
  dds_qset_reliability(qos, DDS_RELIABILITY_RELIABLE, DDS_SECS(60));
  dds_qset_history(qos, DDS_HISTORY_KEEP_LAST, 10);
  const char *id = server ? "serviceid= 1.2.3;" : "clientid= 4.5.6;";
  dds_qset_userdata(qos, id, strlen(id));
  const dds_entity_t writer = must(dds_create_writer(participant, server ? replies : requests, qos, NULL));
  const dds_entity_t reader = must(dds_create_reader(participant, server ? requests : replies, qos, NULL));

  request in = {.client = 0xfedcba9876543210, .seq = 41, .a = 2, .b = 3};
  response out = {0};
  while (server) { // until take has waited a minute
    await_peer(reader, take(reader, &in), writer, "clientid=");
    must(dds_write(writer, &(response){in.client, in.seq, in.a + in.b}));
  }
  await_peer(reader, 0, writer, "serviceid=");
  must(dds_write(writer, &in));
  take(reader, &out);
  printf("client %llx, call %lld: %lld\n", (unsigned long long)out.client, (long long)out.seq, (long long)out.sum);
  return dds_delete(participant);
}
