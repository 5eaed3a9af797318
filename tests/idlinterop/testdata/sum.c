// sum serves calc_msgs/srv/Sum as "sum", from the IDL that "ddsbus gen --emit idl" writes.
#include "calc_msgs/srv/Sum.h"
#include "peer.h"

int main(void) {
  dds_entity_t participant = join();
  dds_entity_t requests = CHECK(dds_create_topic(participant, &calc_msgs_srv_dds__Sum_Request__desc, "sumRequest", NULL, NULL));
  dds_entity_t replies = CHECK(dds_create_topic(participant, &calc_msgs_srv_dds__Sum_Response__desc, "sumReply", NULL, NULL));
  dds_entity_t writer = CHECK(dds_create_writer(participant, replies, reliable(), NULL));
  dds_entity_t reader = CHECK(dds_create_reader(participant, requests, reliable(), NULL));
  while (running()) {
    void *sample = NULL;
    dds_sample_info_t info;
    if (CHECK(dds_get_matched_subscriptions(writer, NULL, 0)) == 0 || CHECK(dds_take(reader, &sample, &info, 1, 1)) == 0) {
      continue;
    }
    if (info.valid_data) {
      const calc_msgs_srv_dds__Sum_Request_ *request = sample;
      calc_msgs_srv_dds__Sum_Response_ reply = {.header_guid = request->header_guid, .header_seq = request->header_seq};
      for (uint32_t i = 0; i < request->terms._length; i++) {
        reply.total += request->terms._buffer[i];
      }
      printf("%s at %d\n", request->name, request->stamp.sec);
      CHECK(dds_write(writer, &reply));
    }
    CHECK(dds_return_loan(reader, &sample, 1));
  }
  return dds_delete(participant);
}
