package wrapper_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/wrapper"
)

// The public constants are converted to the core's by value.
func TestConstantsHaveTheCoreValuesAndTheirNames(t *testing.T) {
	for _, c := range []struct {
		public fmt.Stringer
		core   any
		name   string
	}{
		{wrapper.Success, status.Success, "success"},
		{wrapper.InvalidArgument, status.InvalidArgument, "invalid argument"},
		{wrapper.NotConnected, status.NotConnected, "not connected"},
		{wrapper.DDSError, status.DDSError, "DDS error"},
		{wrapper.Timeout, status.Timeout, "timeout"},
		{wrapper.DuplicateName, status.DuplicateName, "duplicate name"},
		{wrapper.EncodeError, status.EncodeError, "cannot encode"},
		{wrapper.DecodeError, status.DecodeError, "cannot decode"},
		{wrapper.TooLarge, status.TooLarge, "message too large"},
		{wrapper.Overloaded, status.Overloaded, "overloaded"},
		{wrapper.HandlerError, status.HandlerError, "handler failed"},
		{wrapper.Canceled, status.Canceled, "canceled"},
		{wrapper.Incompatible, status.Incompatible, "incompatible"},
		{wrapper.KeepLast, qos.KeepLast, "keep-last"},
		{wrapper.KeepAll, qos.KeepAll, "keep-all"},
		{wrapper.Reliable, qos.Reliable, "reliable"},
		{wrapper.BestEffort, qos.BestEffort, "best-effort"},
		{wrapper.Volatile, qos.Volatile, "volatile"},
		{wrapper.TransientLocal, qos.TransientLocal, "transient-local"},
		{wrapper.Durability(7), 7, "Durability(7)"},
		{wrapper.EventDeadlineMissed, bus.EventDeadlineMissed, "deadline missed"},
		{wrapper.EventLiveliness, bus.EventLiveliness, "liveliness changed"},
		{wrapper.EventIncompatibleQoS, bus.EventIncompatibleQoS, "incompatible QoS"},
		{wrapper.EventMismatch, bus.EventMismatch, "mismatch"},
		{wrapper.RolePublisher, discovery.RolePublisher, "publisher"},
		{wrapper.RoleSubscriber, discovery.RoleSubscriber, "subscriber"},
		{wrapper.RoleServer, discovery.RoleServer, "server"},
		{wrapper.RoleClient, discovery.RoleClient, "client"},
		{wrapper.NativeWire, discovery.NativeWire, "native"},
		{wrapper.LegacyWire, discovery.LegacyWire, "legacy"},
		{wrapper.TypedLayer, discovery.TypedLayer, "typed"},
		{wrapper.LegacyLayer, discovery.LegacyLayer, "legacy"},
	} {
		assert.EqualValues(t, c.core, c.public)
		assert.Equal(t, c.name, c.public.String())
	}
}

func TestCoreErrorsUnwrapToThePublicTypes(t *testing.T) {
	cause := &cyclone.Error{Op: "create reader", Code: -3, Diagnostic: "details"}
	err := status.Errorf(status.DDSError, "%w", cause)
	code, _ := errors.AsType[wrapper.StatusCode](err)
	assert.Equal(t, wrapper.DDSError, code)
	assert.NotErrorIs(t, err, wrapper.Timeout)
	public, ok := errors.AsType[*wrapper.CycloneError](err)
	require.True(t, ok)
	assert.Equal(t, &wrapper.CycloneError{Op: "create reader", Code: -3, Diagnostic: "details"}, public)
	assert.Equal(t, cause.Error(), public.Error())
}
