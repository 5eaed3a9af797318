package source

import "go/types"

// The import paths of the two layers, and of the codecs.
const (
	LegacyPath   = "github.com/ddsbus/ddsbus/compat/datacenter"
	TypedPath    = "github.com/ddsbus/ddsbus/wrapper"
	AdaptersPath = "github.com/ddsbus/ddsbus/adapters"
	ProtobufPath = "github.com/ddsbus/ddsbus/adapters/protobuf"
)

// IsFrom reports whether obj, which may be nil, belongs to the package with that path.
func IsFrom[O interface {
	comparable
	types.Object
}](obj O, path string) bool {
	var none O
	return obj != none && obj.Pkg() != nil && obj.Pkg().Path() == path
}

// TypeName returns the name of t if the package with that path declares it, and otherwise "".
func TypeName(t types.Type, path string) string {
	if named, ok := types.Unalias(t).(*types.Named); ok && IsFrom(named.Obj(), path) {
		return named.Obj().Name()
	}
	return ""
}
