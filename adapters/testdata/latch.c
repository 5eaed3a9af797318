// A plain Cyclone DDS program that writes three durable ticks before it has found anybody, and
// stays until its input ends.
#include <stdio.h>
#include <stdlib.h>

#include <dds/dds.h>

#include "tick.h"

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  dds_entity_t participant = dds_create_participant((dds_domainid_t)atoi(argv[1]), NULL, NULL);
  dds_qos_t *qos = dds_create_qos();
  dds_qset_durability(qos, DDS_DURABILITY_TRANSIENT_LOCAL);
  dds_qset_history(qos, DDS_HISTORY_KEEP_LAST, 3);
  dds_qset_durability_service(qos, 0, DDS_HISTORY_KEEP_LAST, 3, DDS_LENGTH_UNLIMITED, DDS_LENGTH_UNLIMITED, DDS_LENGTH_UNLIMITED);
  dds_entity_t writer = dds_create_writer(participant, dds_create_topic(participant, &Tick_desc, "ticks", NULL, NULL), qos, NULL);
  for (Tick tick = {1, ""}; tick.seq <= 3; tick.seq++) {
    if (dds_write(writer, &tick) < 0) return 1;
  }
  getchar();
  return dds_delete(participant) < 0;
}
