// tracks has a reader of "in" and a writer of "out", with Cyclone's default QoS. It prints each sample,
// disposal and unregistration that it reads, and repeats it.
#include <inttypes.h>

#include "peer.h"
#include "track.h"

int main(void) {
  const dds_entity_t participant = join();
  const dds_entity_t in = CHECK(dds_create_topic(participant, &interop_Track_desc, "in", NULL, NULL));
  const dds_entity_t out = CHECK(dds_create_topic(participant, &interop_Track_desc, "out", NULL, NULL));
  const dds_entity_t writer = CHECK(dds_create_writer(participant, out, NULL, NULL));
  const dds_entity_t reader = CHECK(dds_create_reader(participant, in, NULL, NULL));
  while (running()) {
    void *sample = NULL;
    dds_sample_info_t info;
    if (CHECK(dds_take(reader, &sample, &info, 1, 1)) == 0) continue;
    const interop_Track *track = sample;
    if (info.valid_data) {
      printf("alive %d %" PRId64 " %s %d\n", track->zone, track->id, track->label, track->quality);
      CHECK(dds_write(writer, track));
    } else if (info.instance_state == DDS_IST_NOT_ALIVE_DISPOSED) {
      printf("disposed %d %" PRId64 "\n", track->zone, track->id);
      CHECK(dds_dispose(writer, track));
    } else {
      printf("no-writers %d %" PRId64 "\n", track->zone, track->id);
      CHECK(dds_unregister_instance(writer, track));
    }
    CHECK(dds_return_loan(reader, &sample, 1));
  }
  return dds_delete(participant);
}
