package cyclone

// #include "glue.h"
import "C"

import (
	"sync/atomic"
	"time"
)

// Paging in the memory of a large sample takes longer than sending it. So while such samples are
// being written, those that Cyclone has finished with are kept as spares for the next.
var keepingSpares atomic.Bool

// Spares are freed this often, since the traffic that needed them may have ended or shrunk.
const spareTime = 2 * time.Second

func keepSpares() {
	if keepingSpares.Swap(true) {
		return
	}
	C.bus_keep_spares(true)
	time.AfterFunc(spareTime, func() {
		C.bus_keep_spares(false)
		keepingSpares.Store(false)
	})
}
