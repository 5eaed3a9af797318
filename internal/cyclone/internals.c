// Changes to a running instance for which Cyclone has no call. internals.go says why each is needed.
#include "private.h"

#include <dds/ddsi/ddsi_entity.h>
#include <dds/ddsi/ddsi_endpoint.h>
#include <dds/ddsi/ddsi_entity_index.h>
#include <dds/ddsrt/string.h>

enum { LOCATOR_KIND_UDPV4 = 1 };

// The library may have been built with other features than its headers, which moves the fields.
static bool has_expected_layout(const struct ddsi_domaingv *gv) {
  return gv->nparticipants == 1 && gv->n_interfaces >= 1 && gv->n_interfaces <= MAX_XMIT_CONNS &&
         gv->interfaces[0].loc.kind == LOCATOR_KIND_UDPV4 && gv->interfaces[0].extloc.kind == LOCATOR_KIND_UDPV4;
}

struct ddsi_domaingv *bus_find_domain_state(dds_entity_t participant, const char *topic_name, const char *type_name) {
  const struct ddsi_sertype *type;
  const dds_entity_t topic = bus_create_topic(participant, topic_name, type_name, false, 0, &type);
  if (topic < 0) return NULL;
  struct ddsi_domaingv *gv = ddsrt_atomic_ldvoidp(&type->gv);
  dds_delete(topic);
  return has_expected_layout(gv) ? gv : NULL;
}

bool bus_skip_first_sequence_number(struct ddsi_domaingv *gv, const unsigned char *writer_guid) {
  const ddsi_guid_t guid = bus_decode_guid(writer_guid);
  BUS_ENTER_DOMAIN(gv);
  struct ddsi_writer *writer = BUS_LOOK_UP_WRITER(gv->entity_index, &guid);
  // The watermark of a keep-last or a keep-all writer, which lies beyond the fields that are used here.
  const bool found = writer != NULL && (writer->whc_low == INT32_MAX || writer->whc_low == gv->config.whc_lowwater_mark);
  if (found) {
    ddsrt_mutex_lock(&writer->e.lock);
    if (writer->seq == 0) writer->seq = 1;
    ddsrt_mutex_unlock(&writer->e.lock);
  }
  BUS_LEAVE_DOMAIN();
  return found;
}

enum { IPV4_OFFSET = 12, LOOPBACK_NETWORK = 127 }; // in a locator's address

bool bus_get_interface(const struct ddsi_domaingv *gv, int index, unsigned char *address) {
  if (index >= gv->n_interfaces) return false;
  memcpy(address, gv->interfaces[index].loc.address + IPV4_OFFSET, 4);
  return true;
}

void bus_get_discovery_group(const struct ddsi_domaingv *gv, unsigned char *address) {
  memcpy(address, gv->loc_spdp_mc.address + IPV4_OFFSET, 4);
}

bool bus_duplicate_interface(struct ddsi_domaingv *gv, int index) {
  const int added = gv->n_interfaces;
  if (added == MAX_XMIT_CONNS) return false;
  gv->interfaces[added] = gv->interfaces[index];
  gv->interfaces[added].name = ddsrt_strdup(gv->interfaces[index].name);
  gv->intf_xlocators[added] = gv->intf_xlocators[index];
  BUS_SHARE_SOCKETS(gv, added, index); // Cyclone frees a shared one once
  __atomic_store_n(&gv->n_interfaces, added + 1, __ATOMIC_RELEASE);
  return true;
}

void bus_set_interface(struct ddsi_domaingv *gv, int index, const unsigned char *address, const unsigned char *netmask,
                       uint32_t kernel_index) {
  memcpy(gv->interfaces[index].loc.address + IPV4_OFFSET, address, 4);
  memcpy(gv->interfaces[index].extloc.address + IPV4_OFFSET, address, 4);
  memcpy(gv->interfaces[index].netmask.address + IPV4_OFFSET, netmask, 4);
  memcpy(gv->intf_xlocators[index].c.address + IPV4_OFFSET, address, 4);
  gv->interfaces[index].if_index = kernel_index;
  gv->interfaces[index].loopback = address[0] == LOOPBACK_NETWORK;
  // Cyclone stops a receive thread with a packet to this address, and waits until that arrives.
  if (index == 0) memcpy(gv->loc_default_uc.address + IPV4_OFFSET, address, 4);
}

#if BUS_PICKS_ANY_LOCATOR

#include <dds/ddsi/ddsi_plist.h>
#include <dds/ddsi/ddsi_proxy_endpoint.h>
#include <dds/ddsi/ddsi_proxy_participant.h>
#include <dds/ddsi/q_addrset.h>

typedef struct {
  bool has_loopback;
  int other_count;
  ddsi_xlocator_t others[MAX_XMIT_CONNS];
} locator_summary;

static void summarize_locator(const ddsi_xlocator_t *locator, void *argument) {
  enum { FIRST_MULTICAST_NETWORK = 224 };
  locator_summary *summary = argument;
  const unsigned char network = locator->c.address[IPV4_OFFSET];
  if (network == LOOPBACK_NETWORK)
    summary->has_loopback = true;
  else if (network < FIRST_MULTICAST_NETWORK && summary->other_count < MAX_XMIT_CONNS)
    summary->others[summary->other_count++] = *locator;
}

static void keep_only_loopback(const struct ddsi_domaingv *gv, struct addrset *locators) {
  locator_summary summary = {0};
  addrset_forall(locators, summarize_locator, &summary);
  for (int i = 0; summary.has_loopback && i < summary.other_count; i++) remove_from_addrset(gv, locators, &summary.others[i]);
}

void bus_use_loopback_for(struct ddsi_domaingv *gv, const unsigned char *entity_guid) {
  const ddsi_guid_t guid = bus_decode_guid(entity_guid);
  BUS_ENTER_DOMAIN(gv);
  struct ddsi_entity_common *entity = entidx_lookup_guid_untyped(gv->entity_index, &guid);
  if (entity != NULL && entity->kind == DDSI_EK_PROXY_PARTICIPANT) {
    keep_only_loopback(gv, ((struct ddsi_proxy_participant *)entity)->as_default);
    keep_only_loopback(gv, ((struct ddsi_proxy_participant *)entity)->as_meta);
  } else if (entity != NULL && (entity->kind == DDSI_EK_PROXY_WRITER || entity->kind == DDSI_EK_PROXY_READER)) {
    keep_only_loopback(gv, ((struct ddsi_generic_proxy_endpoint *)entity)->c.as);
  }
  BUS_LEAVE_DOMAIN();
}

// Cyclone 0.10 announces RTPS 2.1, and 11 announces 2.5.
bool bus_runs_cyclone_010(struct ddsi_domaingv *gv, const unsigned char *entity_guid) {
  ddsi_guid_t guid = bus_decode_guid(entity_guid);
  guid.entityid.u = NN_ENTITYID_PARTICIPANT;
  BUS_ENTER_DOMAIN(gv);
  const struct ddsi_proxy_participant *remote = entidx_lookup_proxy_participant_guid(gv->entity_index, &guid);
  const bool result = remote != NULL && remote->vendor.id[0] == 0x01 && remote->vendor.id[1] == 0x10 &&
                      remote->plist->protocol_version.major == 2 && remote->plist->protocol_version.minor == 1;
  BUS_LEAVE_DOMAIN();
  return result;
}

#else

bool bus_runs_cyclone_010(struct ddsi_domaingv *gv, const unsigned char *entity_guid) { return false; }

void bus_use_loopback_for(struct ddsi_domaingv *gv, const unsigned char *entity_guid) {}

#endif
