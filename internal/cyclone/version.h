// Everything that differs between the supported Cyclone DDS versions, 0.10, 11.0 and 11.1.
#ifndef DDSBUS_VERSION_H
#define DDSBUS_VERSION_H

#include <dds/version.h>

#if DDS_VERSION_MAJOR == 0 && DDS_VERSION_MINOR < 10
#error "ddsbus needs Cyclone DDS 0.10 or later, and pkg-config found an older one"
#endif

#include <dds/dds.h>
#include <dds/ddsc/dds_rhc.h>
#include <dds/ddsi/ddsi_serdata.h>
#include <dds/ddsi/ddsi_sertype.h>

#if DDS_VERSION_MAJOR == 0

#include <dds/ddsi/q_radmin.h>
typedef struct nn_rdata bus_fragment;
#define BUS_FRAGMENT_BYTES(f) NN_RMSG_PAYLOADOFF((f)->rmsg, NN_RDATA_PAYLOAD_OFF(f))
#define BUS_ASSOCIATE_PARAMS \
  struct dds_rhc *rhc, struct dds_reader *reader, const struct ddsi_sertype *type, struct ddsi_tkmap *map
static inline void bus_ignore_qos(struct ddsi_rhc *rhc, const struct dds_qos *qos) {}
#define BUS_VERSIONED_CACHE_OPS .set_qos = bus_ignore_qos,
#define BUS_KEEP_PEER ""
#define BUS_HAS_LOG_SINK 1
#define BUS_CAN_FORGET 1
#define BUS_USES_SELECT 1
#define BUS_PICKS_ANY_LOCATOR 1
#define BUS_DELETION_RACES_DISCOVERY 1
#include <dds/ddsi/q_hbcontrol.h>
#include <dds/ddsi/q_thread.h>
#define BUS_ENTER_DOMAIN(gv) thread_state_awake(lookup_thread_state(), gv)
#define BUS_LEAVE_DOMAIN() thread_state_asleep(lookup_thread_state())
#define BUS_LOOK_UP_WRITER entidx_lookup_writer_guid

#else

#include <dds/ddsi/ddsi_radmin.h>
typedef struct ddsi_rdata bus_fragment;
#define BUS_FRAGMENT_BYTES(f) DDSI_RMSG_PAYLOADOFF((f)->rmsg, DDSI_RDATA_PAYLOAD_OFF(f))
#define BUS_ASSOCIATE_PARAMS struct dds_rhc *rhc, struct dds_reader *reader
#if DDS_VERSION_MAJOR == 11 && DDS_VERSION_MINOR == 0
#define BUS_VERSIONED_CACHE_OPS
#else
// A query of MonitorPort asks each reader cache what it holds.
static inline void bus_get_empty_state(const struct ddsi_rhc *rhc, struct ddsi_rhc_state *state) {
  *state = (struct ddsi_rhc_state){0};
}
#define BUS_VERSIONED_CACHE_OPS .get_state = bus_get_empty_state,
#endif
#define BUS_KEEP_PEER " PruneDelay='inf'"
#define BUS_CAN_FORGET 0
#define BUS_USES_SELECT 0
#define BUS_PICKS_ANY_LOCATOR 0
#define BUS_DELETION_RACES_DISCOVERY 0
#include <dds/ddsi/ddsi_thread.h>
#define BUS_ENTER_DOMAIN(gv) ddsi_thread_state_awake(ddsi_lookup_thread_state(), gv)
#define BUS_LEAVE_DOMAIN() ddsi_thread_state_asleep(ddsi_lookup_thread_state())
#define BUS_LOOK_UP_WRITER ddsi_entidx_lookup_writer_guid
#define BUS_HAS_LOG_SINK 0 // 11.0.1 declares dds_set_log_sink, and does not export it

#endif

#if DDS_VERSION_MAJOR == 0 || (DDS_VERSION_MAJOR == 11 && DDS_VERSION_MINOR == 0)
#define BUS_SENDS_FROM_RECEIVING_SOCKETS 0
#define BUS_SHARE_SOCKETS(gv, to, from) ((gv)->xmit_conns[to] = (gv)->xmit_conns[from])
#else
#define BUS_SENDS_FROM_RECEIVING_SOCKETS 1
#define BUS_SHARE_SOCKETS(gv, to, from) \
  ((gv)->xmit_conns_meta[to] = (gv)->xmit_conns_meta[from], (gv)->xmit_conns_data[to] = (gv)->xmit_conns_data[from])
#endif

// Write batching is a setting of the domain before 0.10.4, and a writer's QoS from then on.
#if DDS_VERSION_MAJOR == 0 && DDS_VERSION_MINOR == 10 && DDS_VERSION_PATCH < 4
#define BUS_BATCHING_CONFIG "<Internal><WriteBatch>true</WriteBatch></Internal>"
static inline void bus_qset_batching(dds_qos_t *qos) {}
#else
#define BUS_BATCHING_CONFIG ""
static inline void bus_qset_batching(dds_qos_t *qos) { dds_qset_writer_batching(qos, true); }
#endif

#endif
