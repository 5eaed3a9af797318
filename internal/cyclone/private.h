// Access to the private state of a Cyclone instance. docs/architecture.md lists each use.
#ifndef DDSBUS_PRIVATE_H
#define DDSBUS_PRIVATE_H

#include <string.h>

#include "glue.h"

#include <dds/ddsi/ddsi_domaingv.h>

// bus_decode_guid converts a GUID from the byte order of the public API to the internal one.
static inline ddsi_guid_t bus_decode_guid(const void *bytes) {
  ddsi_guid_t guid;
  memcpy(&guid, bytes, sizeof guid);
  for (int i = 0; i < 3; i++) guid.prefix.u[i] = ddsrt_fromBE4u(guid.prefix.u[i]);
  guid.entityid.u = ddsrt_fromBE4u(guid.entityid.u);
  return guid;
}

// deletion.c
bool bus_order_deletions(void);
void bus_delete_remote_endpoint(struct ddsi_domaingv *gv, const unsigned char *endpoint_guid);

// fastdds.c
bool bus_has_inline_qos_failed(void);
bool bus_recover_first_requests(struct ddsi_domaingv *gv);

// internals.c
struct ddsi_domaingv *bus_find_domain_state(dds_entity_t participant, const char *topic_name, const char *type_name);
bool bus_skip_first_sequence_number(struct ddsi_domaingv *gv, const unsigned char *writer_guid);
bool bus_get_interface(const struct ddsi_domaingv *gv, int index, unsigned char *address);
void bus_get_discovery_group(const struct ddsi_domaingv *gv, unsigned char *address);
bool bus_duplicate_interface(struct ddsi_domaingv *gv, int index);
void bus_set_interface(struct ddsi_domaingv *gv, int index, const unsigned char *address, const unsigned char *netmask,
                       uint32_t kernel_index);
bool bus_runs_cyclone_010(struct ddsi_domaingv *gv, const unsigned char *entity_guid);
void bus_use_loopback_for(struct ddsi_domaingv *gv, const unsigned char *entity_guid);

#endif
