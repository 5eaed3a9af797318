package zmq

import "golang.org/x/sys/unix"

// An identityTable tells apart the successive connections of clients that set ZMQ_ROUTING_ID. A ROUTER
// socket routes by that identity alone, so it would give each the replies of its predecessor.
// The table holds only the identities that have calls in flight.
type identityTable map[string]*fixedIdentity

type fixedIdentity struct {
	name       string
	connection connectionID // of its latest request
	callCount  int
}

// A connectionID identifies a connection even after its descriptor has been reused.
type connectionID struct {
	descriptor int
	inode      uint64 // 0 if descriptor is not an open socket
}

// A requestOrigin is where a request came from. It is zero if libzmq generated the client's identity.
type requestOrigin struct {
	identity   *fixedIdentity
	connection connectionID
}

func identifyConnection(descriptor int) connectionID {
	var status unix.Stat_t
	if unix.Fstat(descriptor, &status) != nil || status.Mode&unix.S_IFMT != unix.S_IFSOCK {
		return connectionID{descriptor: descriptor}
	}
	return connectionID{descriptor, status.Ino}
}

// addRequest records a call in flight. The caller passes the result to removeRequest once.
func (t identityTable) addRequest(name []byte, getDescriptor func() int) requestOrigin {
	if isGenerated := len(name) == 5 && name[0] == 0; isGenerated {
		return requestOrigin{}
	}
	descriptor := getDescriptor()
	if descriptor < 0 {
		return requestOrigin{}
	}
	identity := t[string(name)]
	if identity == nil {
		identity = &fixedIdentity{name: string(name)}
		t[identity.name] = identity
	}
	identity.connection = identifyConnection(descriptor)
	identity.callCount++
	return requestOrigin{identity, identity.connection}
}

// removeRequest reports whether the request's connection is open, and still the one that has its identity.
func (t identityTable) removeRequest(origin requestOrigin) bool {
	identity, connection := origin.identity, origin.connection
	if identity == nil {
		return true
	}
	if identity.callCount--; identity.callCount == 0 {
		delete(t, identity.name)
	}
	return connection.inode != 0 && connection == identity.connection && connection == identifyConnection(connection.descriptor)
}
