package netconfig

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHostOnlyTransportLeavesSettingsOut(t *testing.T) {
	for _, c := range []struct{ uri, expectedXML, expectedIgnored string }{
		{`<Gen><Interfaces><Network name="eth0"/></><Frag>1000B</></>`, `<Gen><Interfaces></><Frag>1000B</></>`, "Interfaces/Network"},
		{`<Domain><TCP><Port>1</Port></TCP><Tracing/></Domain>`, `<Domain><Tracing/></Domain>`, "TCP/Port"},
		{`<SharedMemory><Enable>false</Enable></SharedMemory>`, ``, ""},
		{`<Disc><Peers><Group><Peer address="robot"/></Group></Peers></Disc>`, `<Disc><Peers></Peers></Disc>`, "Group/Peer"},
		{`<Domain Id="9"><TCP><Port>1</Port></TCP></Domain>`, ``, ""},
	} {
		config, err := readUserConfig(c.uri, 0, new(Transport).ignores)
		require.NoError(t, err)
		assert.Equal(t, c.expectedXML, config.xml)
		assert.Equal(t, c.expectedIgnored, strings.Join(config.ignored, ","))
	}
}

func FuzzHostOnlyTransportSelectsNoNetwork(f *testing.F) {
	f.Add(`<General><Interfaces><NetworkInterface name="eth0"/></Interfaces></General>`)
	f.Add(`<Disc><Peers><Peer address="${PEER:-robot}"/></></>`)
	f.Fuzz(func(t *testing.T, uri string) {
		var config userConfig
		config.scan(uri, 0, new(Transport).ignores)
		assert.Empty(t, config.interfaces)
	})
}
