// "roster DOMAIN 24|16" announces the node /gid24 or /gid16, in that form, until its input ends.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <dds/dds.h>

#include "roster.h"

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  const bool humble = strcmp(argv[2], "24") == 0;
  dds_topic_descriptor_t type = humble ? roster_Gid24_desc : roster_Gid16_desc;
  type.m_typename = "rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_";
  const dds_entity_t participant = dds_create_participant((dds_domainid_t)atoi(argv[1]), NULL, NULL);
  dds_qos_t *qos = dds_create_qos();
  dds_qset_durability(qos, DDS_DURABILITY_TRANSIENT_LOCAL);
  const dds_entity_t topic = dds_create_topic(participant, &type, "ros_discovery_info", NULL, NULL);
  const dds_entity_t writer = dds_create_writer(participant, topic, qos, NULL);

  roster_Node node = {.ns = "/", .name = humble ? "gid24" : "gid16"};
  roster_Gid24 gid24 = {.nodes = {._length = 1, ._buffer = &node}};
  roster_Gid16 gid16 = {.nodes = gid24.nodes};
  dds_get_guid(participant, (dds_guid_t *)gid24.gid);
  dds_get_guid(participant, (dds_guid_t *)gid16.gid);
  if (dds_write(writer, humble ? (void *)&gid24 : &gid16) < 0) return 1;
  while (getchar() != EOF) continue;
  return dds_delete(participant);
}
