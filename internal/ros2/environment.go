package ros2

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// maxDomain is the highest domain whose ports fit in 16 bits.
const maxDomain = 232

// A Range is how far a process looks for others by itself.
type Range string

// The values of ROS_AUTOMATIC_DISCOVERY_RANGE.
const (
	Subnet        Range = "SUBNET"
	Localhost     Range = "LOCALHOST"
	Off           Range = "OFF"
	SystemDefault Range = "SYSTEM_DEFAULT"
)

// An Environment is what ROS 2's variables ask for.
type Environment struct {
	Domain int
	Range  Range
	Peers  []string // hosts to look on besides
	// Keystore is empty unless security is enabled.
	Keystore, Enclave string
}

// ReadEnvironment reads the variables of every distribution, whichever is named, so that a request
// to stay on the host is never missed. A value that ROS 2 does not define is an error.
func ReadEnvironment() (Environment, error) {
	get := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	env := Environment{Range: Subnet}

	if text := get("ROS_DOMAIN_ID"); text != "" {
		// rcl reads it as C does, so 010 is 8. Go's other notations mean nothing there.
		domain, err := strconv.ParseInt(text, 0, 0)
		goOnly := strings.ContainsAny(text, "_oO") || strings.HasPrefix(strings.ToLower(text), "0b")
		if err != nil || goOnly || domain < 0 || domain > maxDomain {
			return Environment{}, fmt.Errorf("ROS_DOMAIN_ID is %q, not a number from 0 to %d", text, maxDomain)
		}
		env.Domain = int(domain)
	}
	if get("ROS_SECURITY_ENABLE") == "true" {
		env.Keystore, env.Enclave = get("ROS_SECURITY_KEYSTORE"), get("ROS_SECURITY_ENCLAVE_OVERRIDE")
		if env.Keystore == "" {
			return Environment{}, errors.New("ROS_SECURITY_ENABLE is true, and ROS_SECURITY_KEYSTORE is not set")
		}
	}
	switch text := Range(get("ROS_AUTOMATIC_DISCOVERY_RANGE")); text {
	case "":
	case Subnet, Localhost, Off, SystemDefault:
		env.Range = text
	default:
		return Environment{}, fmt.Errorf("ROS_AUTOMATIC_DISCOVERY_RANGE is %q, not SUBNET, LOCALHOST, OFF or SYSTEM_DEFAULT", text)
	}
	switch text := get("ROS_LOCALHOST_ONLY"); text {
	case "", "0":
	case "1":
		// As in Jazzy, it overrides both newer variables.
		env.Range = Localhost
		return env, nil
	default:
		return Environment{}, fmt.Errorf("ROS_LOCALHOST_ONLY is %q, not 0 or 1", text)
	}
	if env.Range == Subnet || env.Range == Localhost {
		for peer := range strings.SplitSeq(get("ROS_STATIC_PEERS"), ";") {
			if peer = strings.TrimSpace(peer); peer != "" {
				env.Peers = append(env.Peers, peer)
			}
		}
	}
	return env, nil
}

// The consequence of an RMW that [GetZenohRMW] reports, and its fix.
const (
	ZenohCause = "ROS 2 programs with this setting use Zenoh and not DDS, so they and ddsbus nodes cannot discover each other"
	ZenohFix   = "run the ROS 2 programs and tools with RMW_IMPLEMENTATION=rmw_fastrtps_cpp or rmw_cyclonedds_cpp"
)

// GetZenohRMW returns "RMW_IMPLEMENTATION=" and its value if that selects Zenoh, and otherwise "".
func GetZenohRMW() string {
	const variable = "RMW_IMPLEMENTATION"
	if rmw := strings.TrimSpace(os.Getenv(variable)); strings.HasPrefix(rmw, "rmw_zenoh") {
		return variable + "=" + rmw
	}
	return ""
}

// UsualForm returns the Form of ROS_DISTRO. With none it is LongGIDs, on which no reader chokes.
func UsualForm() Form {
	switch strings.ToLower(strings.TrimSpace(os.Getenv("ROS_DISTRO"))) {
	case "", "foxy", "galactic", "humble":
		return LongGIDs
	}
	return ShortGIDs
}
