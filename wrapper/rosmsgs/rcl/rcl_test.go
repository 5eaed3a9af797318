package rcl_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/tests/gentest"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/rcl"
)

func addServiceHash[Req, Resp any](hashes map[string]string, service rosmsgs.Service[Req, Resp]) {
	hashes[service.Name] = service.Hash
}

// A hash covers the types that its type contains, so these cover all of rcl_interfaces here.
func TestHashesEqualThoseOfJazzy(t *testing.T) {
	expected := map[string]string{}
	for _, r := range gentest.Records[struct{ Type, Hash string }](t, testenv.Corpus(t, "ros2-wire", "type-hashes-jazzy.jsonl")) {
		expected[r.Type] = r.Hash
	}
	hashes := map[string]string{}
	for _, msg := range []cdr.Message{new(rcl.Log), new(rcl.ParameterEvent), new(rcl.ParameterType)} {
		hashes[ros2.TypeOf(msg.CDRType().Name)] = msg.CDRType().Hash
	}
	addServiceHash(hashes, rcl.DescribeParameters_Service)
	addServiceHash(hashes, rcl.GetParameterTypes_Service)
	addServiceHash(hashes, rcl.GetParameters_Service)
	addServiceHash(hashes, rcl.ListParameters_Service)
	addServiceHash(hashes, rcl.SetParameters_Service)
	addServiceHash(hashes, rcl.SetParametersAtomically_Service)
	for name, hash := range hashes {
		assert.Equal(t, expected[name], hash, name)
	}
}
