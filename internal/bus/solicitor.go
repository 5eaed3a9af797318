package bus

import (
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/wakeup"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// solicitationTime is how long a writer gets to answer the discovery of a reader. Nothing tells us when it has.
const solicitationTime = 250 * time.Millisecond

// A heartbeatSolicitor gets a reliable reader its first heartbeat from a Fast DDS writer. Without one, a durable
// reader waits three seconds for the history, and a volatile one may lose an early sample.
//
// Cyclone (0.10 and 11.0) skips all that a writer's first heartbeat announces, and Fast DDS may
// send one ahead of a sample, or between its fragments. It also sends one to each new reader, but
// ours often comes before the writer is known here. So a spare reader draws another.
type heartbeatSolicitor struct {
	node    *cyclone.Node
	topic   cyclone.Topic
	qos     cyclone.QoS
	running sync.WaitGroup
	stopped chan struct{}

	mu      sync.Mutex
	busy    bool
	waiting []func() // for the next spare reader, which serves all writers found meanwhile
}

func newHeartbeatSolicitor(node *cyclone.Node, reader *nativeEnd) *heartbeatSolicitor {
	qos := reader.qos
	qos.UserData = string(reader.extra.With(wire.KeySpare, "1").With(wire.KeyTypeHash, reader.kind.Hash))
	return &heartbeatSolicitor{node: node, topic: reader.ddsTopic(), qos: qos, stopped: make(chan struct{})}
}

// stop must follow the last call of solicit.
func (p *heartbeatSolicitor) stop() {
	close(p.stopped)
	p.running.Wait()
}

// solicit does not block. Unless the solicitor stops first, it calls done once the reader is ready for
// the writers that are known now.
func (p *heartbeatSolicitor) solicit(done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting = append(p.waiting, done); !p.busy {
		p.busy = true
		p.running.Go(p.run)
	}
}

func (p *heartbeatSolicitor) run() {
	for {
		p.mu.Lock()
		served := p.waiting
		p.waiting, p.busy = nil, len(served) > 0
		p.mu.Unlock()
		if len(served) == 0 || !p.openSpareReader() {
			return
		}
		for _, done := range served {
			done()
		}
	}
}

// openSpareReader returns false if the solicitor stops meanwhile.
func (p *heartbeatSolicitor) openSpareReader() bool {
	spare, err := p.node.NewReader(p.topic, p.qos, cyclone.Listener{Sample: func(cyclone.Arrival) {}})
	if err == nil { // without it, we are no worse off than any Cyclone reader
		defer spare.Close()
	}
	return !wakeup.WaitTimeout(p.stopped, solicitationTime)
}

// solicitFastDDSHeartbeats solicits a heartbeat from each Fast DDS writer that comes, until stop is called.
func solicitFastDDSHeartbeats(d *discovery.Cache, node *cyclone.Node, reader *nativeEnd) (stop func()) {
	p := newHeartbeatSolicitor(node, reader)
	cancel := d.Watch(&discovery.Watcher{Name: reader.topic, OnEntity: func(e *cyclone.Entity) {
		if e.Kind == cyclone.KindWriter && e.QoS.Reliable && e.Type == reader.kind.Name && e.GUID.Vendor() == cyclone.VendorFastDDS {
			p.solicit(func() {})
		}
	}})
	return joinFuncs(cancel, p.stop)
}
