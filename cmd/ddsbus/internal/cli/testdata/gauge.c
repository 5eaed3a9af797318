// A DDS program that is not ddsbus. It latches one reading, and runs until its input ends.
#include <stdio.h>
#include <stdlib.h>

#include "dds/dds.h"
#include "gauge.h"

int main(void) {
  dds_entity_t participant = dds_create_participant(atoi(getenv("DDSBUS_DOMAIN")), NULL, NULL);
  dds_entity_t topic = dds_create_topic(participant, &plant_Gauge_desc, "gauge", NULL, NULL);
  dds_qos_t *qos = dds_create_qos();
  dds_qset_durability(qos, DDS_DURABILITY_TRANSIENT_LOCAL);
  dds_entity_t writer = dds_create_writer(participant, topic, qos, NULL);
  // Cyclone sends this struct's padding as it finds it, and static storage makes that zero.
  static const plant_Gauge reading = {.id = 7, .bar = 1.5};
  if (dds_write(writer, &reading) != DDS_RETCODE_OK) {
    return 1;
  }
  puts("latched");
  fflush(stdout);
  while (getchar() != EOF) {
  }
  return dds_delete(participant) != DDS_RETCODE_OK;
}
