package dynamic

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/gengo"
	"github.com/ddsbus/ddsbus/internal/rostype"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/internal/schema/load"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/typedescription"
)

type descriptionReply = typedescription.GetTypeDescription_Response

// describeTexts returns the reply for one of the definitions, without sources, and its hash.
func describeTexts(t testing.TB, name string, texts map[string]string) (*descriptionReply, string) {
	t.Helper()
	set, err := load.Texts(texts)
	require.NoError(t, err)
	d := load.Lookup(set, name, ros.Msg)
	return &descriptionReply{Successful: true, TypeDescription: rostype.Describe(d)}, ros.Hash(d)
}

var sampleTexts = map[string]string{
	"p/msg/Outer.msg": "# About\x1b[2J it\nint32 LIMIT=3\nint32 count 7\nInner[<=2] inner\nstring<=9[] names [\"it's\", \"a\\\"b\", \"c\"]\nfloat64[2] gains [1e-7, -2]\nbool on true",
	"p/msg/Inner.msg": "wstring text \"é\"\nbuiltin_interfaces/Time stamp\nEmpty empty",
	"p/msg/Empty.msg": "",
}

func TestDescriptionsOfCorpusRoundTrip(t *testing.T) {
	set, err := load.Files([]string{testenv.Corpus(t, "ros2-interfaces")}, load.Options{})
	require.NoError(t, err)
	for d := range set.All() {
		if hash := ros.Hash(d); hash != "" {
			root, err := parseTypeDescription(&descriptionReply{TypeDescription: rostype.Describe(d)}, hash)
			require.NoError(t, err, d.Declared().ROSName())
			assert.Equal(t, rostype.Describe(d), rostype.Describe(root))
		}
	}
}

func TestHashesEqualJazzys(t *testing.T) {
	text, err := os.ReadFile(testenv.Corpus(t, "ros2-wire", "type-hashes-jazzy.jsonl"))
	require.NoError(t, err)
	hashes := map[string]string{}
	for line := range strings.Lines(string(text)) {
		var record struct{ Type, Hash string }
		require.NoError(t, json.Unmarshal([]byte(line), &record))
		hashes[record.Type] = record.Hash
		if strings.Contains(standardHashes, record.Type+" ") {
			assert.Contains(t, standardHashes, record.Type+" "+record.Hash)
		}
	}
	assert.Equal(t, hashes["service_msgs/msg/ServiceEventInfo"], new(rosmsgs.ServiceEventInfo).CDRType().Hash)
	assert.Equal(t, hashes["action_msgs/srv/CancelGoal_Event"], new(rosmsgs.CancelGoal_Event).CDRType().Hash)
	for _, name := range []string{"example_interfaces/srv/AddTwoInts_Event", "example_interfaces/action/Fibonacci_SendGoal_Event"} {
		event, err := FindType(name, testenv.Corpus(t, "ros2-interfaces"))
		require.NoError(t, err)
		assert.Equal(t, hashes[name], event.Info().Hash)
	}
	// The table was computed from ROS 2's own definition.
	service := typedescription.GetTypeDescription_Service
	assert.Contains(t, standardHashes, service.Name+" "+service.Hash)
}

func TestDescriptionHasDefaultsAsPythonPrintsThem(t *testing.T) {
	reply, hash := describeTexts(t, "p/msg/Outer", sampleTexts)
	var defaults []string
	for _, f := range reply.TypeDescription.TypeDescription.Fields {
		defaults = append(defaults, f.DefaultValue)
	}
	assert.Equal(t, []string{"7", "", `("it's", 'a"b', 'c')`, "(1e-07, -2.0)", "True"}, defaults)

	root, err := parseTypeDescription(reply, hash)
	require.NoError(t, err)
	assert.JSONEq(t, `{"count":7,"inner":[],"names":["it's","a\"b","c"],"gains":[1e-7,-2],"on":true}`,
		string(newPlanner().message(root).New().AppendJSON(nil)))
}

func TestSourcesAreUsedOnlyIfTheyHaveTheHash(t *testing.T) {
	parse := func(encoding, text string) *schema.Struct {
		reply, hash := describeTexts(t, "p/msg/M", map[string]string{"p/msg/M.msg": "int32 id"})
		reply.TypeSources = []typedescription.TypeSource{{TypeName: "p/msg/M", Encoding: encoding, RawFileContents: text}}
		root, err := parseTypeDescription(reply, hash)
		require.NoError(t, err)
		require.Equal(t, hash, ros.Hash(root))
		return root
	}
	root := parse("msg", "# About\x1b[2J it\nint32 LIMIT=3\n@optional int32 id")
	assert.Equal(t, "About [2J it", root.Doc)
	assert.Len(t, root.Constants, 1)
	assert.False(t, root.Fields[0].Optional, "ROS 2 sends a plain field")
	assert.True(t, schema.IsKeyed(parse("idl", "module p { module msg { struct M { @key int32 id; }; }; };")))
	assert.Empty(t, parse("msg", "int32 LIMIT=3\nint64 id").Constants)

	file := filepath.Join(t.TempDir(), "local.idl")
	require.NoError(t, os.WriteFile(file, []byte("module p { module msg { struct M { @key int32 id; }; }; };"), 0o600))
	assert.False(t, schema.IsKeyed(parse("idl", fmt.Sprintf("#include %q\n", file))), "a source must not read files")
}

func TestInvalidDescriptionsAreRefused(t *testing.T) {
	type individual = typedescription.IndividualTypeDescription
	nest := func(name string) []typedescription.Field {
		return []typedescription.Field{{Name: "next", Type: typedescription.FieldType{TypeID: 145, NestedTypeName: name}}}
	}
	for expected, change := range map[string]func(root *individual, others *[]individual){
		"was requested":             func(root *individual, _ *[]individual) { root.Fields[0].Type.TypeID = 8 },
		"not the name of a ROS 2":   func(root *individual, _ *[]individual) { root.TypeName = "../msg/\x1b[2J" },
		"invalid or repeated":       func(root *individual, _ *[]individual) { root.Fields[0].Name = "a`\n\x1b" },
		`or repeated: "count"`:      func(root *individual, _ *[]individual) { root.Fields[1].Name = "count" },
		"type_id 19 is not":         func(root *individual, _ *[]individual) { root.Fields[0].Type.TypeID = 19 },
		"contradicts the capacity":  func(root *individual, _ *[]individual) { root.Fields[3].Type.Capacity = 0 },
		"is more than 2147483647":   func(root *individual, _ *[]individual) { root.Fields[3].Type.Capacity = 1 << 63 },
		"is not a value of type":    func(root *individual, _ *[]individual) { root.Fields[0].DefaultValue = "os.Exit(1)\x1b" },
		"p/msg/Outer contains":      func(root *individual, _ *[]individual) { root.Fields = nest(root.TypeName) },
		"lacks the fields of p/msg": func(_ *individual, others *[]individual) { *others = nil },
		"the limit is 1024":         func(_ *individual, others *[]individual) { *others = make([]individual, maxDescribedTypes) },
		"more than 256 MiB": func(root *individual, _ *[]individual) {
			root.Fields[3].Type.Capacity, root.Fields[3].DefaultValue = 1<<30, ""
		},
		"more than 64 levels": func(root *individual, others *[]individual) {
			root.Fields = nest("p/msg/T0")
			for i := range 100 {
				*others = append(*others, individual{TypeName: fmt.Sprint("p/msg/T", i), Fields: nest(fmt.Sprint("p/msg/T", i+1))})
			}
		},
	} {
		reply, hash := describeTexts(t, "p/msg/Outer", sampleTexts)
		change(&reply.TypeDescription.TypeDescription, &reply.TypeDescription.ReferencedTypeDescriptions)
		_, err := parseTypeDescription(reply, hash)
		if assert.ErrorContains(t, err, expected) {
			assert.NotContains(t, err.Error(), "\x1b")
		}
	}
}

// FuzzTypeDescription plays a node that advertises the hash of whatever it describes.
func FuzzTypeDescription(f *testing.F) {
	for name, texts := range map[string]map[string]string{
		"p/msg/Outer":   sampleTexts,
		"p/srv/Call":    {"p/srv/Call.srv": "int8[2] a [1, 2]\n---\nstring b x"},
		"p/action/Move": {"p/action/Move.action": "float32 a\n---\n---\nbyte[] c"},
		"p/msg/Keyed":   {"p/msg/Keyed.idl": `module p { module msg { struct Keyed { @key long id; @default(value="x") string s; }; }; };`},
	} {
		reply, _ := describeTexts(f, name, texts)
		for range 2 {
			sample, err := reply.AppendCDR(nil)
			require.NoError(f, err)
			f.Add(sample)
			for path, text := range texts {
				typeName, encoding, _ := strings.Cut(path, ".")
				reply.TypeSources = append(reply.TypeSources, typedescription.TypeSource{TypeName: typeName, Encoding: encoding, RawFileContents: text})
			}
		}
	}
	f.Fuzz(func(t *testing.T, sample []byte) {
		var reply descriptionReply
		if reply.DecodeCDR(sample) != nil {
			return
		}
		_, err := parseTypeDescription(&reply, "none")
		require.Error(t, err)
		_, hash, isValid := strings.Cut(err.Error(), "the description has the hash ")
		if !isValid {
			return
		}
		root, err := parseTypeDescription(&reply, hash[:min(len(hash), len("RIHS01_")+64)])
		if err != nil { // a quoted name had that text
			return
		}
		reparsed, err := idl.ParseDescription(newPlanner().message(root).Info().Schema)
		require.NoError(t, err)
		if name, _ := ros.ParseName(root.ROSName()); name.Kind != ros.Action || name != name.Interface() { // an action is no message
			assert.Equal(t, ros.Hash(root), ros.Hash(reparsed.(schema.Declaration)))
		}
		if set, err := ros.Assemble(root); err == nil {
			_, err := gengo.Generate(set, gengo.Options{ImportPath: "example.com/msgs", Package: "msgs"})
			require.NoError(t, err)
		}
	})
}

func TestLyricalServiceIsRequestedByItsAdvertisedHash(t *testing.T) {
	hash := "RIHS01_" + strings.Repeat("0", 64)
	server := &wrapper.EndpointInfo{Role: wrapper.RoleServer, UserData: "serviceid= 1;sertypehash=" + hash + ";"}
	assert.Equal(t, []string{hash}, new(fetcher).listServiceHashes("p/srv/Custom_Request", server))
}
