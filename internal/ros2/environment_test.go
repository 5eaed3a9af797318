package ros2

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// readWith reads an environment that has only the given settings, which "|" separates.
func readWith(t *testing.T, settings string) (Environment, error) {
	for name := range strings.FieldsSeq(`DOMAIN_ID LOCALHOST_ONLY AUTOMATIC_DISCOVERY_RANGE STATIC_PEERS
		SECURITY_ENABLE SECURITY_KEYSTORE SECURITY_ENCLAVE_OVERRIDE`) {
		t.Setenv("ROS_"+name, "")
	}
	for setting := range strings.SplitSeq(settings, "|") {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv("ROS_"+name, value)
	}
	return ReadEnvironment()
}

func TestEnvironment(t *testing.T) {
	for settings, want := range map[string]Environment{
		"DOMAIN_ID=":                                                       {Range: Subnet},
		"DOMAIN_ID= 42\r|LOCALHOST_ONLY=0":                                 {Domain: 42, Range: Subnet},
		"DOMAIN_ID=010":                                                    {Domain: 8, Range: Subnet},
		"DOMAIN_ID=0x1b":                                                   {Domain: 27, Range: Subnet},
		"STATIC_PEERS=a; 10.0.0.2;":                                        {Range: Subnet, Peers: []string{"a", "10.0.0.2"}},
		"AUTOMATIC_DISCOVERY_RANGE=SYSTEM_DEFAULT":                         {Range: SystemDefault},
		"AUTOMATIC_DISCOVERY_RANGE=OFF|STATIC_PEERS=a":                     {Range: Off},
		"AUTOMATIC_DISCOVERY_RANGE=OFF|LOCALHOST_ONLY=0":                   {Range: Off},
		"SECURITY_KEYSTORE=/keys":                                          {Range: Subnet},
		"SECURITY_ENABLE=true|SECURITY_KEYSTORE=/keys":                     {Range: Subnet, Keystore: "/keys"},
		"AUTOMATIC_DISCOVERY_RANGE=LOCALHOST|STATIC_PEERS=a":               {Range: Localhost, Peers: []string{"a"}},
		"AUTOMATIC_DISCOVERY_RANGE=SUBNET|STATIC_PEERS=a|LOCALHOST_ONLY=1": {Range: Localhost},
	} {
		got, err := readWith(t, settings)
		assert.NoError(t, err)
		assert.Equal(t, want, got, settings)
	}
	for _, setting := range []string{
		"DOMAIN_ID=233", "DOMAIN_ID=-1", "DOMAIN_ID=one", "DOMAIN_ID=08", "DOMAIN_ID=1_0", "DOMAIN_ID=0b1",
		"LOCALHOST_ONLY=true", "AUTOMATIC_DISCOVERY_RANGE=near", "SECURITY_ENABLE=true",
	} {
		_, err := readWith(t, setting)
		name, _, _ := strings.Cut(setting, "=")
		assert.ErrorContains(t, err, "ROS_"+name)
	}
}

func TestUsualForm(t *testing.T) {
	for distro, want := range map[string]Form{"": LongGIDs, "humble": LongGIDs, "iron": ShortGIDs, "jazzy": ShortGIDs, "rolling": ShortGIDs} {
		t.Setenv("ROS_DISTRO", distro)
		assert.Equal(t, want, UsualForm(), distro)
	}
}
