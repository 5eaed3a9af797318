package layout

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// Fingerprint returns a short text that is equal for types that encode alike. Names, bounds and the
// grouping of fields into final structs and arrays do not count. It is "" if root may evolve, and
// leaves out the insides of any part that may.
func Fingerprint(root schema.Type) string {
	if Extensibility(root) != schema.Final {
		return ""
	}
	f := fingerprinter{xcdr2: NeedsXCDR2(root), known: map[schema.Type]digest{}}
	return fmt.Sprintf("%016x", atom("sample", f.of(root)).sum)
}

// A digest is a polynomial hash of a list of atoms. Joining digests is associative, which is why
// grouping does not count, and why a huge array costs no more than a small one.
type digest struct{ sum, shift uint64 }

const (
	modulus = 1<<61 - 1
	radix   = 0x1b873593cc9e2d51
)

var noAtoms = digest{0, 1}

func atom(parts ...any) digest {
	sum := sha256.Sum256(fmt.Appendln(nil, parts...))
	return digest{binary.BigEndian.Uint64(sum[:]) % modulus, radix}
}

func (a digest) then(b digest) digest {
	return digest{(product(a.sum, b.shift) + b.sum) % modulus, product(a.shift, b.shift)}
}

func product(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return bits.Rem64(high, low, modulus)
}

type fingerprinter struct {
	xcdr2 bool
	known map[schema.Type]digest
}

func (f fingerprinter) of(t schema.Type) digest {
	t = schema.Underlying(t)
	if d, ok := f.known[t]; ok {
		return d
	}
	if _, named := t.(schema.Declaration); named {
		f.known[t] = atom("recursion")
	}
	d := f.contents(t)
	if f.xcdr2 && Delimited(t) {
		d = atom("delimited", d)
	}
	f.known[t] = d
	return d
}

func (f fingerprinter) contents(t schema.Type) digest {
	if p, ok := Scalar(t); ok {
		return scalarAtom(p)
	}
	if e := Extensibility(t); e != schema.Final {
		return atom(e)
	}
	switch t := t.(type) {
	case schema.String:
		return atom("string", int(t.Charset))
	case schema.Array:
		elem, count := Flatten(t)
		return repeat(f.of(elem), count, noAtoms, digest.then)
	case schema.Sequence:
		return atom("sequence", f.of(t.Elem))
	case schema.Map:
		return atom("sequence", f.of(t.Key).then(f.of(t.Elem)))
	case *schema.Struct:
		return f.fields(t)
	case *schema.Union:
		return f.cases(t)
	}
	return noAtoms
}

func scalarAtom(p schema.Primitive) digest {
	switch p {
	case schema.Octet, schema.Char:
		return atom(schema.Uint8)
	case schema.WChar:
		return atom(schema.Uint16)
	default:
		return atom(p)
	}
}

func (f fingerprinter) fields(s *schema.Struct) digest {
	if s.Placeholder {
		return scalarAtom(schema.Uint8)
	}
	all := noAtoms
	for _, field := range s.AllFields() {
		d := f.of(field.Type)
		if field.Optional {
			d = atom("optional", d)
		}
		all = all.then(d)
	}
	return all
}

func (f fingerprinter) cases(u *schema.Union) digest {
	var branches []string
	for _, c := range u.Cases {
		d := f.of(c.Type)
		for _, label := range c.Labels {
			branches = append(branches, fmt.Sprint(schema.Ordinal(label), d))
		}
		if c.IsDefault {
			branches = append(branches, fmt.Sprint("default", d))
		}
	}
	slices.Sort(branches)
	return atom("union", f.of(u.Discriminator), branches)
}
