package participant

// CheckFastDDSClients returns an error that names the cause if p's servers cannot answer rmw_fastrtps clients.
func (p *Participant) CheckFastDDSClients() error { return p.internals.CheckFastDDSClients() }
