package cyclone

/*
#include "private.h"

#ifdef DDS_HAS_SECURITY
enum { BUS_HAS_SECURITY = 1 };
#else
enum { BUS_HAS_SECURITY = 0 };
#endif

#if BUS_CAN_FORGET
#include <dds/ddsi/ddsi_proxy_participant.h>

static void bus_forget(const struct ddsi_sertype *type, const unsigned char *participant) {
  struct ddsi_domaingv *gv = ddsrt_atomic_ldvoidp(&type->gv);
  const ddsi_guid_t guid = bus_decode_guid(participant);
  BUS_ENTER_DOMAIN(gv);
  ddsi_delete_proxy_participant_by_guid(gv, &guid, ddsrt_time_wallclock(), 1);
  BUS_LEAVE_DOMAIN();
}
#else
static void bus_forget(const struct ddsi_sertype *type, const unsigned char *participant) {}
#endif
*/
import "C"

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// HasSecurity reports whether Cyclone was built with DDS Security.
const HasSecurity = C.BUS_HAS_SECURITY != 0

// Forget has the writer's instance drop a remote participant, as if its lease had run out. It does
// nothing on Cyclone 11.
func (w *Writer) Forget(participant GUID) { C.bus_forget(w.sertype, (*C.uchar)(&participant[0])) }

// PluginPath returns what to give Cyclone so that it loads one of its own plugins. It looks beside
// the library that is running, and in the folder below it that Debian names after its package.
func PluginPath(name string) string {
	mapped, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(mapped)) {
		start, end := strings.IndexByte(line, '/'), strings.LastIndex(line, "/libddsc.so")
		if end < 0 {
			continue
		}
		folder := line[start:end]
		for _, pattern := range []string{"lib" + name + ".so", "libddsc*/lib" + name + ".so"} {
			if found, _ := fs.Glob(os.DirFS(folder), pattern); len(found) > 0 {
				return filepath.Join(folder, found[0])
			}
		}
	}
	return name
}
