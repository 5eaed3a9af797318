// What the C peers share. Each runs until its input closes.
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include <dds/dds.h>

#define CHECK(call) check((call), #call)

static int32_t check(int32_t result, const char *call) {
  if (result < 0) {
    fprintf(stderr, "%s: %s\n", call, dds_strretcode(result));
    exit(1);
  }
  return result;
}

static dds_entity_t join(void) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  return CHECK(dds_create_participant(atoi(getenv("DDSBUS_DOMAIN")), NULL, NULL));
}

static dds_qos_t *reliable(void) {
  dds_qos_t *qos = dds_create_qos();
  dds_qset_reliability(qos, DDS_RELIABILITY_RELIABLE, DDS_SECS(10));
  dds_qset_history(qos, DDS_HISTORY_KEEP_ALL, 0);
  return qos;
}

// running waits a moment, and reports whether the input is still open.
static bool running(void) {
  struct pollfd input = {.fd = 0, .events = POLLIN};
  return poll(&input, 1, 1) == 0;
}
