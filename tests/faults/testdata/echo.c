// A Cyclone DDS program with no configuration. It passes each note on from one topic to another,
// under its own label, until its input ends: echo DOMAIN FROM TO LABEL
#include <poll.h>
#include <stdlib.h>

#include <dds/dds.h>

#include "note.h"

int main(int argc, char **argv) {
  if (argc != 5) return 2;
  const dds_entity_t participant = dds_create_participant((dds_domainid_t)atoi(argv[1]), NULL, NULL);
  dds_qos_t *qos = dds_create_qos();
  dds_qset_reliability(qos, DDS_RELIABILITY_RELIABLE, DDS_SECS(10));
  dds_qset_history(qos, DDS_HISTORY_KEEP_ALL, 0);
  const dds_entity_t reader =
      dds_create_reader(participant, dds_create_topic(participant, &Note_desc, argv[2], NULL, NULL), qos, NULL);
  const dds_entity_t writer =
      dds_create_writer(participant, dds_create_topic(participant, &Note_desc, argv[3], NULL, NULL), qos, NULL);
  if (reader < 0 || writer < 0) return 1;

  while (poll(&(struct pollfd){.fd = 0, .events = POLLIN}, 1, 10) == 0) {
    dds_publication_matched_status_t matched;
    dds_get_publication_matched_status(writer, &matched);
    void *sample = NULL;
    dds_sample_info_t info;
    while (matched.current_count > 0 && dds_take(reader, &sample, &info, 1, 1) == 1) {
      Note note = *(Note *)sample;
      note.sender = argv[4];
      if (info.valid_data && dds_write(writer, &note) < 0) return 1;
      dds_return_loan(reader, &sample, 1);
      sample = NULL;
    }
  }
  return dds_delete(participant) < 0;
}
