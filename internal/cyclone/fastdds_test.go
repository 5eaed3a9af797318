package cyclone

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFastDDSClientsNeedATestedVersion(t *testing.T) {
	assert.NoError(t, checkInlineQoSVersion("0.10.2"))
	for _, version := range []string{"", "0.10.20", "11.2.0"} {
		assert.ErrorContains(t, checkInlineQoSVersion(version), "needs one of 0.10.2, ")
	}
	assert.Equal(t, CheckInlineQoSVersion(), findIsolatedInternals(t).CheckFastDDSClients())
}

func TestFastDDSClientsNeedTheInternals(t *testing.T) {
	assert.Error(t, (*Internals)(nil).CheckFastDDSClients())
}
