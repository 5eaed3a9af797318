package idl

import "strings"

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var idlKeywords = wordSet(`abstract alias any attribute bitfield bitmask bitset boolean case char component
	connector const consumes context custom default double emits enum eventtype exception factory false finder
	fixed float getraises getter home import in inout int16 int32 int64 int8 interface local long manages map
	mirrorport module multiple native object octet oneway out port porttype primarykey private provides public
	publishes raises readonly sequence setraises setter short string struct supports switch true truncatable
	typedef typeid typename typeprefix uint16 uint32 uint64 uint8 union unsigned uses valuebase valuetype void
	wchar wstring annotation`)

// cKeywords are the words of C and C++ that an IDL compiler would copy into a struct, and so break it.
var cKeywords = wordSet(`alignas alignof and asm auto bool break case catch char class concept const continue
	default delete do double else enum errno explicit export extern false float for friend goto if inline int
	linux long mutable namespace new not operator or private protected public register requires restrict return
	short signed sizeof static struct switch template this throw true try typedef typeid typename union unix
	unsigned using virtual void volatile while xor`)

// escape returns name as an IDL identifier. IDL's keywords are reserved in every case.
func escape(name string) string {
	if idlKeywords[strings.ToLower(name)] || strings.HasPrefix(name, "_") {
		return "_" + name
	}
	return name
}
