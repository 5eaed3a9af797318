package ros

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// This file maps the model to ROS 2's type descriptions, which nodes exchange and type hashes are made of.

// ListDescribed returns the structs in the description of a ROS 2 *schema.Struct, *schema.Service or
// *schema.Action: its own, and then those that it depends on, sorted by name. It returns nil for any other
// declaration.
func ListDescribed(d schema.Declaration) []*schema.Struct {
	var root *schema.Struct
	switch d := d.(type) {
	case *schema.Struct:
		root = d
	case *schema.Service:
		root = newServiceStruct(d)
	case *schema.Action:
		root = newStruct(d.Decl,
			member{"goal", d.Goal}, member{"result", d.Result}, member{"feedback", d.Feedback},
			member{"send_goal_service", newServiceStruct(d.SendGoal)},
			member{"get_result_service", newServiceStruct(d.GetResult)},
			member{"feedback_message", d.FeedbackMessage})
	}
	if root == nil || !root.ROS {
		return nil
	}
	var referenced []*schema.Struct
	for _, d := range schema.Reachable(root) {
		if s, ok := d.(*schema.Struct); ok && s != root {
			referenced = append(referenced, s)
		}
	}
	slices.SortStableFunc(referenced, func(a, b *schema.Struct) int { return strings.Compare(a.ROSName(), b.ROSName()) })
	referenced = slices.CompactFunc(referenced, func(a, b *schema.Struct) bool { return a.ROSName() == b.ROSName() })
	return slices.Insert(referenced, 0, root)
}

func newServiceStruct(s *schema.Service) *schema.Struct {
	return newStruct(s.Decl,
		member{"request_message", s.Request}, member{"response_message", s.Response}, member{"event_message", Event(s)})
}

// ListDescribedFields returns the fields in the description of s, where an empty message has one.
func ListDescribedFields(s *schema.Struct) []*schema.Field {
	if s.Placeholder {
		return []*schema.Field{{Name: schema.PlaceholderField, Type: schema.Uint8}}
	}
	return s.Fields
}

// A FieldType has the fields of type_description_interfaces/msg/FieldType.
type FieldType struct {
	TypeID         uint8
	Capacity       uint64
	StringCapacity uint64
	NestedTypeName string
}

// The values of FieldType.TypeID. A container's is added to its element's.
const (
	idNested            = 1
	idString            = 17
	idWString           = 18
	idBoundedString     = 21
	idBoundedWString    = 22
	idArray             = 48
	idBoundedSequence   = 96
	idUnboundedSequence = 144
)

// primitivesByID is indexed by FieldType.TypeID.
var primitivesByID = []schema.Primitive{
	2: schema.Int8, 3: schema.Uint8, 4: schema.Int16, 5: schema.Uint16,
	6: schema.Int32, 7: schema.Uint32, 8: schema.Int64, 9: schema.Uint64,
	10: schema.Float32, 11: schema.Float64, 12: schema.LongDouble,
	13: schema.Char, 14: schema.WChar, 15: schema.Bool, 16: schema.Octet,
}

// DescribeType returns the description of the type of a field of a ROS 2 struct.
func DescribeType(t schema.Type) (described FieldType) {
	switch container := t.(type) {
	case schema.Array:
		described.TypeID, described.Capacity, t = idArray, uint64(container.Len), container.Elem
	case schema.Sequence:
		described.TypeID, described.Capacity, t = idUnboundedSequence, uint64(container.Bound), container.Elem
		if container.Bound > 0 {
			described.TypeID = idBoundedSequence
		}
	}
	switch t := t.(type) {
	case schema.Primitive:
		described.TypeID += uint8(slices.Index(primitivesByID, t))
	case schema.String:
		described.TypeID += getStringID(t)
		described.StringCapacity = uint64(t.Bound)
	case *schema.Struct:
		described.TypeID += idNested
		described.NestedTypeName = t.ROSName()
	}
	return described
}

func getStringID(s schema.String) uint8 {
	switch narrow := s.Charset == schema.Narrow; {
	case narrow && s.Bound == 0:
		return idString
	case narrow:
		return idBoundedString
	case s.Bound == 0:
		return idWString
	}
	return idBoundedWString
}

// Resolve is the inverse of [DescribeType]. It returns an error for a description that DescribeType could not
// have returned. findStruct returns the struct of a nested type.
func (f FieldType) Resolve(findStruct func(name string) (*schema.Struct, error)) (t schema.Type, err error) {
	if capacity := max(f.Capacity, f.StringCapacity); capacity > schema.MaxLength {
		return nil, fmt.Errorf("the capacity %d is more than %d", capacity, schema.MaxLength)
	}
	elementID := int(f.TypeID % idArray)
	switch {
	case elementID == idNested:
		if t, err = findStruct(f.NestedTypeName); err != nil {
			return nil, err
		}
	case elementID == idString || elementID == idBoundedString:
		t = schema.String{Bound: int(f.StringCapacity)}
	case elementID == idWString || elementID == idBoundedWString:
		t = schema.String{Charset: schema.ROSWide, Bound: int(f.StringCapacity)}
	case elementID > idNested && elementID < len(primitivesByID):
		t = primitivesByID[elementID]
	default:
		return nil, fmt.Errorf("the type_id %d is not supported", f.TypeID)
	}
	switch containerID := int(f.TypeID) - elementID; {
	case containerID == idArray && f.Capacity > 0:
		t = schema.Array{Elem: t, Len: int(f.Capacity)}
	case containerID > idArray:
		t = schema.Sequence{Elem: t, Bound: int(f.Capacity)}
	}
	if DescribeType(t) != f {
		return nil, fmt.Errorf("the type_id %d contradicts the capacity %d, the string_capacity %d or the nested_type_name %.80q",
			f.TypeID, f.Capacity, f.StringCapacity, f.NestedTypeName)
	}
	return t, nil
}

// ParseName returns the parts of a name such as "std_msgs/msg/String". It returns false unless the name has a
// kind between two identifiers.
func ParseName(name string) (Name, bool) {
	parts := strings.SplitN(name, "/", 3)
	if len(parts) != 3 || !schema.IsIdentifier(parts[0]) || !IsKind(parts[1]) || !schema.IsIdentifier(parts[2]) {
		return Name{}, false
	}
	return Name{parts[0], parts[1], parts[2]}, true
}
