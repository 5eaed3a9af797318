package bus

import (
	"context"
	"time"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/status"
)

// discoveryDebounce lets a flood of discovery make one call of see, and not hundreds.
const discoveryDebounce = 10 * time.Millisecond

// WatchDiscovery calls see with the discovery cache once discovery is complete, and again after changes, until
// it returns false, ctx ends or the node closes.
func (n *Node) WatchDiscovery(ctx context.Context, see func(*discovery.Cache) bool) error {
	return status.Wrap("read the graph of", n.Name(), n.watchDiscovery(ctx, see))
}

// closeCheckInterval is how often a watch looks whether its node has closed. That need not change the graph.
const closeCheckInterval = 100 * time.Millisecond

func (n *Node) watchDiscovery(ctx context.Context, see func(*discovery.Cache) bool) error {
	own := n.own.Load()
	if own == nil {
		return errNodeClosed
	}
	cache, discovered := own.participant.Cache, runInBackground(own.participant.WaitForDiscovery)
	for changed := discovered; !n.closed.Load(); {
		select {
		case <-ctx.Done():
			return status.CheckContext(ctx)
		case <-time.After(closeCheckInterval):
		case <-changed:
			if changed != discovered {
				time.Sleep(discoveryDebounce)
			}
			if changed = cache.NextChange(); !n.closed.Load() && !see(cache) {
				return nil
			}
		}
	}
	return errNodeClosed
}
