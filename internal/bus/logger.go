package bus

import (
	"cmp"
	"log/slog"
)

// GetLogger returns the node's logger. It takes no lock.
func (n *Node) GetLogger() *slog.Logger { return cmp.Or(n.settings.Load().Logger, slog.Default()) }

func (e *Endpoint) getLogger() *slog.Logger { return cmp.Or(e.node, DefaultNode()).GetLogger() }
