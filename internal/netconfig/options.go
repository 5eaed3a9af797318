package netconfig

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ddsbus/ddsbus/internal/status"
)

// Options are a node's choices. What they leave nil, the environment decides.
type Options struct {
	Domain    *int
	Network   *string
	Peers     *string
	Interface *string
	Keystore  *string
	Enclave   *string
	// Private names a bus that only this process can join. It overrides all the rest.
	Private string
}

// An Endpoint is what one endpoint adds to its node's Options. The zero value adds nothing.
type Endpoint struct {
	Host       Host // resolved
	Listens    bool // it is a publisher or a server
	IsROS      bool
	ROSEnclave string // from the command line, which the environment and the option override
}

// The values of Options.Network.
const (
	NetworkHost = "host"
	NetworkLAN  = "lan"
)

// A Setting is a value, and the option or variable that gave it. From is empty for a default.
type Setting struct {
	Value string
	From  string
}

func (s Setting) newError(problem string) error {
	return status.Errorf(status.InvalidArgument, "%s is %q, %s", s.From, s.Value, problem)
}

func readSetting(option *string, optionName, variable string) Setting {
	if option != nil {
		return Setting{*option, optionName}
	}
	if value := strings.TrimSpace(os.Getenv(variable)); value != "" {
		return Setting{value, variable}
	}
	return Setting{}
}

// Settings are what a node's options and the environment come to.
type Settings struct {
	Domain, Network, Peers, Interface, Keystore, Enclave, CycloneURI Setting
}

func (n *Options) getSettings() Settings {
	var domain *string
	if n.Domain != nil {
		domain = new(strconv.Itoa(*n.Domain))
	}
	network := "WithLAN"
	if n.Network != nil && *n.Network == NetworkHost {
		network = "WithHostOnly"
	}
	s := Settings{
		Domain:     readSetting(domain, "WithDomain", "DDSBUS_DOMAIN"),
		Network:    readSetting(n.Network, network, "DDSBUS_NETWORK"),
		Peers:      readSetting(n.Peers, "WithPeers", "DDSBUS_PEERS"),
		Interface:  readSetting(n.Interface, "WithInterface", "DDSBUS_INTERFACE"),
		Keystore:   readSetting(n.Keystore, "WithKeystore", "DDSBUS_KEYSTORE"),
		Enclave:    readSetting(n.Enclave, "WithEnclave", "DDSBUS_ENCLAVE"),
		CycloneURI: readSetting(nil, "", "CYCLONEDDS_URI"),
	}
	s.Domain.Value = cmp.Or(s.Domain.Value, "0")
	s.Network.Value = cmp.Or(s.Network.Value, NetworkHost)
	return s
}

// GetScope decides an endpoint's scope, from its own settings, its node's and the environment.
func (n *Options) GetScope(endpoint Endpoint) (scope Scope, err error) {
	if n.Private != "" {
		return Scope{Range: RangeIsolated, Private: n.Private}, nil
	}
	settings := n.getSettings()
	switch {
	case endpoint.IsROS && endpoint.Host.IsSet():
		err = status.Errorf(status.InvalidArgument, "SetHost does not apply in ROS 2 mode, where ROS 2's variables decide the reach")
	case endpoint.IsROS:
		scope, err = n.getROSScope(endpoint.ROSEnclave)
	default:
		scope, err = settings.parseScope()
	}
	if err != nil {
		return Scope{}, err
	}
	scope.Interface = strings.Join(splitList(settings.Interface.Value), ",")
	if scope = endpoint.Host.widen(scope, endpoint.Listens); scope.Range != RangeNetwork {
		scope.Interface = ""
	}
	if scope.Keystore == "" && settings.Keystore.From != "" {
		if settings.Keystore.Value == "" {
			return Scope{}, settings.Keystore.newError("not a directory")
		}
		scope.Keystore, scope.Enclave = settings.Keystore.Value, settings.Enclave.Value
	}
	// Its keystore was forgotten or misspelt. WithEnclave may stay in a program that is run both ways.
	if scope.Keystore == "" && settings.Enclave.From == "DDSBUS_ENCLAVE" {
		return Scope{}, settings.Enclave.newError("and DDSBUS_KEYSTORE is not set, so there would be no security")
	}
	scope.CycloneURI = settings.CycloneURI.Value
	return scope, nil
}

func (s *Settings) parseScope() (scope Scope, err error) {
	if scope.Domain, err = strconv.Atoi(s.Domain.Value); err != nil || scope.Domain < 0 || scope.Domain > MaxDomain {
		return Scope{}, s.Domain.newError("not a number from 0 to " + strconv.Itoa(MaxDomain))
	}
	switch strings.ToLower(s.Network.Value) {
	case NetworkHost:
	case NetworkLAN:
		scope.Multicast = true
	default:
		return Scope{}, s.Network.newError(`not "host" or "lan"`)
	}
	if scope.Peers, err = parsePeers(s.Peers); err != nil {
		return Scope{}, err
	}
	if scope.Multicast || scope.Peers != "" {
		scope.Range = RangeNetwork
	}
	return scope, nil
}

// splitList splits at commas, semicolons and white space.
func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}

// parsePeers checks a list of hosts, and returns it sorted and joined by commas.
func parsePeers(list Setting) (string, error) {
	peers := splitList(list.Value)
	for _, peer := range peers {
		if err := checkHostName(peer); err != nil {
			return "", list.newError("and " + err.Error())
		}
	}
	slices.Sort(peers)
	return strings.Join(slices.Compact(peers), ","), nil
}
