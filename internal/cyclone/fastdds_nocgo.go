//go:build !cgo

package cyclone

func CheckInlineQoSVersion() error                              { return errNoCgo }
func (*Internals) CheckFastDDSClients() error                   { panic(errNoCgo) }
func (Arrival) GetRequestIdentity(GUID) (RequestIdentity, bool) { panic(errNoCgo) }
