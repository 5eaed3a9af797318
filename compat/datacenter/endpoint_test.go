package datacenter_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestFromEndpointControlsATypedEndpoint(t *testing.T) {
	assert.Nil(t, datacenter.FromEndpoint((*wrapper.MultiPublisher)(nil)))

	publisher := wrapper.CreateMultiPublisher(t.Name(), wrapper.WithCodec(adapters.Raw()))
	api := datacenter.FromEndpoint(publisher)
	defer api.Release()
	assert.Equal(t, datacenter.MBApiTypePub, api.Type())
	assert.Equal(t, t.Name(), api.ServerName())

	require.True(t, api.Connect("label"))
	assert.True(t, publisher.IsConnected())
	api.Stop()
	api.Join()
	assert.False(t, publisher.IsConnected())
}
