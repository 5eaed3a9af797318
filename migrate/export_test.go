package migrate

// Skipped returns the compiler's complaints about the improvements that were left out for them.
func (r *Result) Skipped() []error { return r.skipped }
