package dynamic_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/schema/schematest"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

func TestLoad(t *testing.T) {
	s, err := dynamic.Load([]string{"testdata/robot_msgs/msg", "testdata/robot_msgs/srv", "testdata/shapes.idl"})
	require.NoError(t, err)
	var names []string
	for _, typ := range s.Types() {
		names = append(names, typ.Name())
	}
	assert.Equal(t, []string{
		"robot_msgs/msg/Wheel", status, "robot_msgs/srv/Add_Request", "robot_msgs/srv/Add_Response", "shapes::Size", shape,
	}, names)

	typ, err := s.Type("robot_msgs::msg::dds_::Status_")
	require.NoError(t, err)
	assert.Equal(t, "robot_msgs::msg::dds_::Status_", typ.Info().Name)
	wheels := typ.Fields()[4]
	assert.Equal(t, "robot_msgs::msg::Wheel[2]", wheels.Type)
	assert.Equal(t, dynamic.Field{Name: "grip", Type: "float", Doc: "Full, unless it slips."}, wheels.Message.Fields()[1])

	add, err := s.Service("robot_msgs/Add")
	require.NoError(t, err)
	assert.Equal(t, "robot_msgs/srv/Add_Response", add.Response.Name())

	_, err = s.Type("robot_msgs/msg/Statu")
	assert.ErrorIs(t, err, dynamic.ErrNotFound)
	assert.ErrorContains(t, err, "robot_msgs::msg::Status")
	_, err = s.Type("shapes::Color")
	assert.ErrorIs(t, err, dynamic.ErrWrongType)
	_, err = s.Action("robot_msgs/srv/Add")
	assert.ErrorIs(t, err, dynamic.ErrWrongType)
}

func TestFindThroughAmentPrefixPath(t *testing.T) {
	t.Setenv("AMENT_PREFIX_PATH", schematest.Tree(t, map[string]string{"share/installed/msg/Ping.msg": "robot_msgs/Wheel wheel"}))
	typ, err := dynamic.FindType("installed/Ping", "testdata")
	require.NoError(t, err)
	assert.Equal(t, `{"wheel":{"speed":0,"grip":1}}`, typ.New().String())

	_, err = dynamic.FindType("installed/Ping")
	assert.ErrorIs(t, err, dynamic.ErrNotFound)
	assert.ErrorContains(t, err, "Ping.msg:1:1: robot_msgs/msg/Wheel not found in")
}

func TestFindAction(t *testing.T) {
	dock, err := dynamic.FindAction("robot_msgs/Dock", "testdata")
	require.NoError(t, err)
	request := dock.SendGoal.Request.New()
	require.NoError(t, request.Set("goal", fromYAML(t, "robot_msgs/action/Dock_Goal", "station: north")))
	assert.Equal(t, "north", get(t, request, "goal.station"))
}

func TestParseSchemaRebuildsThePublishersType(t *testing.T) {
	for _, name := range []string{status, shape} {
		rebuilt, err := dynamic.ParseSchema(find(t, name).Info().Schema)
		require.NoError(t, err)
		assert.Equal(t, find(t, name).Info(), rebuilt.Info())
		assert.Equal(t, find(t, name).New().String(), rebuilt.New().String())
	}
	_, err := dynamic.ParseSchema(strings.Repeat(" ", 1<<20))
	assert.ErrorContains(t, err, "larger than 256 KiB")
}
