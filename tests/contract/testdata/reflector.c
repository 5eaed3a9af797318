// A plain Cyclone DDS program. It prints each reading from "outward", changes every field, and
// writes it to "homeward".
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include <dds/dds.h>

#include "reading.h"

static dds_entity_t must(dds_entity_t result) {
  if (result < 0) {
    fprintf(stderr, "%s\n", dds_strretcode(result));
    exit(1);
  }
  return result;
}

static void reflect(lab_Reading *r) {
  printf("%d %lld '%s' %d %d,%d,%d", r->valid, (long long)r->stamp, r->label, r->flags, r->gains[0], r->gains[1], r->gains[2]);
  r->valid = !r->valid;
  r->stamp++;
  r->label[0] = (char)toupper(r->label[0]);
  r->flags++;
  r->gains[2] = (int16_t)-r->gains[2];
  for (uint32_t i = 0; i < r->path._length; i++) {
    printf(" (%g %g)", r->path._buffer[i].x, r->path._buffer[i].y);
    r->path._buffer[i].y *= 2;
  }
  for (uint32_t i = 0; i < r->tags._length; i++) {
    printf(" #%s", r->tags._buffer[i]);
    r->tags._buffer[i][0] = (char)toupper(r->tags._buffer[i][0]);
  }
  for (uint32_t i = 0; i < r->blob._length; i++) r->blob._buffer[i]++;
  printf(" %u bytes\n", r->blob._length);
  fflush(stdout);
}

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  dds_entity_t participant = must(dds_create_participant((dds_domainid_t)atoi(argv[1]), NULL, NULL));
  dds_qos_t *qos = dds_create_qos();
  dds_qset_reliability(qos, DDS_RELIABILITY_RELIABLE, DDS_SECS(60));
  dds_qset_history(qos, DDS_HISTORY_KEEP_ALL, 0);
  dds_entity_t outward = must(dds_create_topic(participant, &lab_Reading_desc, "outward", NULL, NULL));
  dds_entity_t homeward = must(dds_create_topic(participant, &lab_Reading_desc, "homeward", NULL, NULL));
  dds_entity_t writer = must(dds_create_writer(participant, homeward, qos, NULL));

  // The reader comes only once the answers have somewhere to go.
  dds_entity_t waitset = must(dds_create_waitset(participant));
  must(dds_set_status_mask(writer, DDS_PUBLICATION_MATCHED_STATUS));
  must(dds_waitset_attach(waitset, writer, 0));
  must(dds_waitset_wait(waitset, NULL, 0, DDS_SECS(60)));
  must(dds_waitset_detach(waitset, writer));
  dds_entity_t reader = must(dds_create_reader(participant, outward, qos, NULL));
  must(dds_waitset_attach(waitset, must(dds_create_readcondition(reader, DDS_ANY_STATE)), 0));

  while (must(dds_waitset_wait(waitset, NULL, 0, DDS_SECS(60))) > 0) {
    void *sample = NULL;
    dds_sample_info_t info;
    if (must(dds_take(reader, &sample, &info, 1, 1)) == 0) continue;
    if (info.valid_data) {
      reflect(sample);
      must(dds_write(writer, sample));
    }
    must(dds_return_loan(reader, &sample, 1));
  }
  return 0;
}
