package netconfig

import "strconv"

// A Report describes whom a node would talk to, and why.
type Report struct {
	Settings
	// ROS says that ROS 2's variables gave the domain, the network and the peers.
	ROS bool
	// Networked says that packets leave this host. Interfaces are those that they leave by, unless
	// Cyclone or CYCLONEDDS_URI chooses.
	Networked  bool
	Interfaces []string
	// SocketBuffer is the receive buffer that the kernel grants, of the RequestedSocketBuffer bytes asked for.
	SocketBuffer, RequestedSocketBuffer int
	// IgnoredSettings names the elements of CYCLONEDDS_URI that do not apply, as "Peers/Peer".
	IgnoredSettings []string
	// CycloneConfig is all that Cyclone would be given.
	CycloneConfig string
}

// Report works out a node's scope without joining. After an error it has what was known by then.
func (n *Options) Report(node Endpoint) (Report, error) {
	r := Report{Settings: n.getSettings(), SocketBuffer: getSocketBufferLimit(), RequestedSocketBuffer: requestedBufferSize}
	scope, err := n.GetScope(node)
	if err != nil {
		return r, err
	}
	if n.Private != "" {
		r.Settings = scope.toSettings("WithPrivateBus")
	} else if r.ROS = node.IsROS; r.ROS {
		r.Settings = n.getROSSettings(scope)
	}
	p, err := NewTransport(scope)
	if err != nil {
		return r, err
	}
	r.Networked, r.IgnoredSettings, r.CycloneConfig = p.isNetworked, p.user.ignored, p.formatCycloneConfig()
	for _, in := range p.interfaces {
		r.Interfaces = append(r.Interfaces, in.String())
	}
	_, err = scope.GetSecurityProperties()
	return r, err
}

// getROSSettings names the option or ROS 2 variable behind each part of a ROS 2 node's scope.
func (n *Options) getROSSettings(scope Scope) Settings {
	s, values := n.getSettings(), scope.toSettings("")
	decide := func(setting *Setting, value string, byOption bool, variables ...string) {
		if setting.Value = value; byOption {
			return
		}
		setting.From = ""
		for _, variable := range variables {
			if given := readSetting(nil, "", variable); given.From != "" && given != (Setting{"0", "ROS_LOCALHOST_ONLY"}) {
				setting.From = variable
			}
		}
	}
	decide(&s.Domain, values.Domain.Value, n.Domain != nil, "ROS_DOMAIN_ID")
	decide(&s.Network, values.Network.Value, n.Network != nil, "ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_LOCALHOST_ONLY")
	decide(&s.Peers, scope.Peers, n.Peers != nil, "ROS_STATIC_PEERS")
	if scope.Keystore != s.Keystore.Value {
		decide(&s.Keystore, scope.Keystore, false, "ROS_SECURITY_KEYSTORE")
		decide(&s.Enclave, scope.Enclave, n.Enclave != nil, "ROS_SECURITY_ENCLAVE_OVERRIDE")
	}
	return s
}

func (scope Scope) toSettings(from string) Settings {
	network := NetworkHost
	if scope.Range == RangeIsolated {
		network = "isolated"
	} else if scope.Range == RangeCyclone || scope.Range == RangeNetwork && scope.Multicast {
		network = NetworkLAN
	}
	return Settings{Domain: Setting{strconv.Itoa(scope.Domain), from}, Network: Setting{network, from}, Peers: Setting{scope.Peers, from}}
}
