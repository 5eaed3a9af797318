package ros

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// Hash returns the "RIHS01_..." hash of a ROS 2 *schema.Struct, *schema.Service or *schema.Action,
// and "" for any other declaration.
func Hash(d schema.Declaration) string {
	structs := ListDescribed(d)
	if structs == nil {
		return ""
	}
	descriptions := make([]string, len(structs))
	for i, s := range structs {
		descriptions[i] = formatStruct(s)
	}
	// The hash is of JSON with exactly this order and spacing, which encoding/json cannot write.
	text := fmt.Sprintf(`{"type_description": %s, "referenced_type_descriptions": [%s]}`,
		descriptions[0], strings.Join(descriptions[1:], ", "))
	return fmt.Sprintf("RIHS01_%x", sha256.Sum256([]byte(text)))
}

func formatStruct(s *schema.Struct) string {
	var fields []string
	for _, f := range ListDescribedFields(s) {
		t := DescribeType(f.Type)
		fields = append(fields, fmt.Sprintf(`{"name": %q, "type": {"type_id": %d, "capacity": %d, "string_capacity": %d, "nested_type_name": %q}}`,
			f.Name, t.TypeID, t.Capacity, t.StringCapacity, t.NestedTypeName))
	}
	return fmt.Sprintf(`{"type_name": %q, "fields": [%s]}`, s.ROSName(), strings.Join(fields, ", "))
}
