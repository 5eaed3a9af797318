package schema

// ServiceHeaderFields is the number of fields in the [ServiceHeader].
const ServiceHeaderFields = 2

// ServiceHeader returns the fields that lead every request and reply on the wire.
func ServiceHeader() []Field {
	return []Field{{Name: "header_guid", Type: Uint64}, {Name: "header_seq", Type: Int64}}
}

// BeginsWithServiceHeader reports whether the struct's first two fields are the [ServiceHeader].
func (s *Struct) BeginsWithServiceHeader() bool {
	fields := s.AllFields()
	for i, want := range ServiceHeader() {
		if i == len(fields) {
			return false
		}
		t, _ := Underlying(fields[i].Type).(Primitive)
		if fields[i].Name != want.Name || t != Int64 && t != Uint64 || fields[i].Optional {
			return false
		}
	}
	return true
}
