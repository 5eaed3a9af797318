//go:build !cgo

package cyclone

import (
	"errors"
	"net/netip"
	"time"
)

// This file lets code that only names the public APIs build without cgo. NewDomain fails, so none of
// the values that have these methods can exist.

var errNoCgo = errors.New("this program was built without cgo, so it has no Cyclone DDS; build it with CGO_ENABLED=1")

const (
	Version     = "none"
	KeepPeer    = ""
	HasSecurity = true // so that a program with a keystore also gets errNoCgo
	SharedPage  = 1 << 31

	SendsFromReceivingSockets = false
	IsVersion010              = false

	KindParticipant Kind = iota
	KindWriter
	KindReader
)

type (
	Arrival      struct{}
	Domain       struct{}
	LoanedSample struct{}
	Internals    struct{}
	Node         struct{}
	Participant  struct{}
	Reader       struct{}
	Writer       struct{}
)

func NewDomain(uint32, string) (*Domain, error) { return nil, errNoCgo }

func Delivering() bool              { return false }
func IsDenied(error) bool           { return false }
func KeepOnThread() func()          { return func() {} }
func PluginPath(name string) string { return name }
func ReadWallClock() time.Duration  { return time.Duration(time.Now().UnixNano()) }
func describeCode(int) string       { return errNoCgo.Error() }

func (Arrival) Bytes() ([]byte, bool)     { panic(errNoCgo) }
func (Arrival) Change() Change            { panic(errNoCgo) }
func (Arrival) CopyTo([]byte)             { panic(errNoCgo) }
func (Arrival) Related() (Identity, bool) { panic(errNoCgo) }
func (Arrival) SequenceNumber() uint64    { panic(errNoCgo) }
func (Arrival) Size() int                 { panic(errNoCgo) }
func (Arrival) Stamp() int64              { panic(errNoCgo) }
func (Arrival) Writer() Handle            { panic(errNoCgo) }

func (*Domain) Close()                                                         { panic(errNoCgo) }
func (*Domain) NewParticipant(string, map[string]string) (*Participant, error) { panic(errNoCgo) }
func (*Domain) SetMuted(bool)                                                  { panic(errNoCgo) }

func (LoanedSample) Bytes() []byte       { panic(errNoCgo) }
func (LoanedSample) Release()            {}
func (LoanedSample) Share() LoanedSample { panic(errNoCgo) }

func (*Internals) DuplicateInterface(int) bool         { panic(errNoCgo) }
func (*Internals) GetDiscoveryGroup() netip.Addr       { panic(errNoCgo) }
func (*Internals) ListInterfaces() []netip.Addr        { panic(errNoCgo) }
func (*Internals) SetInterface(int, netip.Prefix, int) { panic(errNoCgo) }
func (*Internals) UnicastHeartbeats(GUID) bool         { panic(errNoCgo) }
func (*Internals) UnicastTypeLookupHeartbeats() bool   { panic(errNoCgo) }
func (*Internals) OrderDeletions() bool                { panic(errNoCgo) }
func (*Internals) DeleteRemoteEndpoint(GUID)           { panic(errNoCgo) }
func (*Internals) UseLoopbackFor(GUID)                 { panic(errNoCgo) }

func (*Node) Close()                                          { panic(errNoCgo) }
func (*Node) NewReader(Topic, QoS, Listener) (*Reader, error) { panic(errNoCgo) }
func (*Node) NewWriter(Topic, QoS, Listener) (*Writer, error) { panic(errNoCgo) }

func (*Participant) AssertLiveliness()              { panic(errNoCgo) }
func (*Participant) Close()                         { panic(errNoCgo) }
func (*Participant) FindInternals(Topic) *Internals { panic(errNoCgo) }
func (*Participant) GUID() GUID                     { panic(errNoCgo) }
func (*Participant) NewNode() (*Node, error)        { panic(errNoCgo) }
func (*Participant) SetUserData(string) error       { panic(errNoCgo) }
func (*Participant) Watch(Watcher) error            { panic(errNoCgo) }

func (*Reader) Close()     { panic(errNoCgo) }
func (*Reader) GUID() GUID { panic(errNoCgo) }

func (*Writer) AssertLiveliness() error             { panic(errNoCgo) }
func (*Writer) Close()                              { panic(errNoCgo) }
func (*Writer) Forget(GUID)                         { panic(errNoCgo) }
func (*Writer) GUID() GUID                          { panic(errNoCgo) }
func (*Writer) LoanSample(int) (LoanedSample, bool) { panic(errNoCgo) }
func (*Writer) WaitForAcks(time.Duration) bool      { panic(errNoCgo) }
func (*Writer) Write([]byte, []Sample) (int, error) { panic(errNoCgo) }
