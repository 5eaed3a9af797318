// Cyclone 0.10 makes a discovered reader or writer findable before it is in all of its indexes. If the
// participant's lease expires in between, the deletion follows uninitialized pointers and crashes the
// process. The discovering thread holds the entity's lock meanwhile, so each deletion first waits for that.
#include "private.h"

#if BUS_DELETION_RACES_DISCOVERY

#include <pthread.h>

#include <dds/ddsi/ddsi_entity.h>
#include <dds/ddsi/ddsi_entity_index.h>
#include <dds/ddsi/ddsi_proxy_endpoint.h>

// Returns false if there is no such entity. The caller's thread is awake, so none is freed meanwhile.
static bool wait_until_indexed(const struct ddsi_domaingv *gv, const ddsi_guid_t *guid) {
  struct ddsi_entity_common *entity = entidx_lookup_guid_untyped(gv->entity_index, guid);
  if (entity == NULL) return false;
  ddsrt_mutex_lock(&entity->lock);
  ddsrt_mutex_unlock(&entity->lock);
  return true;
}

static int delete_writer(struct ddsi_domaingv *gv, const ddsi_guid_t *guid, ddsrt_wctime_t time, int is_implicit) {
  return wait_until_indexed(gv, guid) ? ddsi_delete_proxy_writer(gv, guid, time, is_implicit) : DDS_RETCODE_BAD_PARAMETER;
}

static int delete_reader(struct ddsi_domaingv *gv, const ddsi_guid_t *guid, ddsrt_wctime_t time, int is_implicit) {
  return wait_until_indexed(gv, guid) ? ddsi_delete_proxy_reader(gv, guid, time, is_implicit) : DDS_RETCODE_BAD_PARAMETER;
}

static bool is_redirected;

static void redirect_deletions(void) {
  is_redirected = bus_redirect_import("ddsi_delete_proxy_writer", delete_writer) &&
                  bus_redirect_import("ddsi_delete_proxy_reader", delete_reader);
}

bool bus_order_deletions(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, redirect_deletions);
  return is_redirected;
}

void bus_delete_remote_endpoint(struct ddsi_domaingv *gv, const unsigned char *endpoint_guid) {
  const ddsi_guid_t guid = bus_decode_guid(endpoint_guid);
  BUS_ENTER_DOMAIN(gv);
  // Each call fails for the other kind of endpoint.
  if (delete_reader(gv, &guid, ddsrt_time_wallclock(), 0) != 0) delete_writer(gv, &guid, ddsrt_time_wallclock(), 0);
  BUS_LEAVE_DOMAIN();
}

#else

bool bus_order_deletions(void) { return true; }

void bus_delete_remote_endpoint(struct ddsi_domaingv *gv, const unsigned char *endpoint_guid) {}

#endif
