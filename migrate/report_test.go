package migrate_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/migrate"
	"github.com/ddsbus/ddsbus/migrate/internal/fixture"
)

// receiver returns the declarations of a subscriber that decodes one topic.
func receiver(name, topic string) string {
	return fmt.Sprintf(`
type %s struct{}

func (%[1]s) OnRecvSubMsg(_, msg string) {
	var pose struct{ X int32 }
	if json.Unmarshal([]byte(msg), &pose) == nil {
		println(pose.X)
	}
}

func init() {
	sub := datacenter.MBApiFactory.CreateSubApi(%[1]q, %[1]s{})
	sub.SubMsg(%[2]q)
	sub.Connect("label")
}
`, name, topic)
}

func TestReport(t *testing.T) {
	dir := fixture.NewModule(t, fixture.Files{
		"out/a.go": file("out", "type pose struct{ X int32 }\n"+sender("poses", "pose", "pose{}")+sender("odd", "odd", `"text"`)+sender("dotted", "a.b", "pose{}")),
		"in/a.go":  file("in", receiver("poses", "pose")+receiver("odd", "odd")+receiver("dotted", "a.b")),
	})
	flags := func(report migrate.Report) (lines []string) {
		for _, topic := range report.Topics {
			lines = append(lines, fmt.Sprint(topic.Name, " ", topic.Ends[0].Layer, " ", topic.Ends[1].Layer, " ", topic.Disagree, topic.Ready))
		}
		return lines
	}

	result := plan(t, dir, migrate.Options{Patterns: []string{"./out"}})
	assert.Equal(t, []migrate.Progress{{Package: "example.com/fleet/in", Skipped: 3}, {Package: "example.com/fleet/out", Typed: 3}}, result.Report.Packages)
	assert.Equal(t, []string{"a.b legacy legacy false false", "odd legacy legacy true false", "pose legacy legacy false false"}, flags(plan(t, dir, migrate.Options{}).Report))

	require.NoError(t, plan(t, dir, migrate.Options{}).Write())
	report := plan(t, dir, migrate.Options{}).Report
	assert.Equal(t, []migrate.Progress{{Package: "example.com/fleet/in", Migrated: 3}, {Package: "example.com/fleet/out", Migrated: 3}}, report.Packages)
	assert.Equal(t, []string{"a.b typed typed false false", "odd typed typed true false", "pose typed typed false true"}, flags(report))
}

func TestTopicWhoseOrderWouldBeLostIsNotReady(t *testing.T) {
	dir := fixture.NewModule(t, fixture.Files{
		"in/a.go": file("in", receiver("commands", "command")+receiver("stops", "stop")),
		"out/a.go": file("out", `type pose struct{ X int32 }

func drive() {
	pub := datacenter.MBApiFactory.CreatePubApi("drive")
	data, _ := json.Marshal(pose{})
	pub.PubMsg("command", string(data))
	pub.PubMsg("stop", string(data))
}`),
	})
	require.NoError(t, plan(t, dir, migrate.Options{}).Write())
	topics := plan(t, dir, migrate.Options{}).Report.Topics
	require.Len(t, topics, 2)
	assert.False(t, topics[0].Ready || topics[1].Ready)
	assert.Equal(t, [][]string{{"stop"}, {"command"}}, [][]string{topics[0].OrderedWith, topics[1].OrderedWith})
}

func TestReportShowsNoDefaultAndNoTestValue(t *testing.T) {
	dir := fixture.NewModule(t, fixture.Files{
		"a/a.go": file("a", `type config struct{ Topic string }

func start(name string) {
	cfg := config{Topic: "default"}
	_ = json.Unmarshal([]byte(name), &cfg)
	for _, pub := range []datacenter.IPubApi{datacenter.MBApiFactory.CreatePubApi(name)} {
		pub.PubMsg("robot/"+cfg.Topic, "")
	}
}`),
		"a/a_test.go": "package a\n\nfunc init() { start(\"test\") }\n",
	})
	findings := plan(t, dir, migrate.Options{}).Findings
	require.Len(t, findings, 1, "the loop variable is no handle")
	assert.Equal(t, "*", findings[0].Name)
	assert.Equal(t, []migrate.End{{Topic: "robot/*", Message: migrate.Message{Codec: "raw"}}}, findings[0].Ends)
}
