package bus

import (
	"context"
	"slices"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/sendqueue"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// ChangeInstance disposes or unregisters the instance of a key, which has that hash. The publisher must be
// on the native wire, and its type must have Keys.
func (p *Publisher) ChangeInstance(change cyclone.Change, key []byte, hash [16]byte) error {
	now, err := p.connected()
	if err != nil {
		return err
	}
	native := now.native
	sample, err := native.kind.Keys.Encode(key, native.qos.Representation == cyclone.XCDR2, native.needsFlatKeys())
	if err != nil {
		return status.WithCode(status.EncodeError, err)
	}
	return native.send(context.Background(), &sendqueue.Message{Body: sample, Key: hash, Change: change | cyclone.KeyOnly})
}

// needsFlatKeys reports whether a foreign reader needs Cyclone 0.10's form of a key sample. Without foreign
// readers, a late joiner is taken to run the same Cyclone as this program. ddsbus reads both forms.
func (p *nativePublisher) needsFlatKeys() bool {
	foreign := slices.DeleteFunc(p.stream.ListReaders(), func(r sendqueue.Reader) bool { return wire.UserData(r.QoS.UserData).IsDDSBus() })
	return len(foreign) == 0 && cyclone.IsVersion010 || slices.ContainsFunc(foreign, func(r sendqueue.Reader) bool { return r.HasFlatKeys })
}

// checkInstanceSettings returns InvalidArgument for a setting that the legacy wire does not have.
func (c *Config) checkInstanceSettings() error {
	q := &c.QoS
	isTopicEnd := c.Role == discovery.RolePublisher || c.Role == discovery.RoleSubscriber
	if c.Wire == discovery.LegacyWire && isTopicEnd && (q.Ownership.Exclusive || q.MinSeparation != 0 || c.ReportsStates) {
		return status.Errorf(status.InvalidArgument, "exclusive ownership, a time filter and instance states are for the native wire")
	}
	return nil
}
