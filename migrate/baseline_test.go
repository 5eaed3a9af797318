package migrate_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/migrate"
	"github.com/ddsbus/ddsbus/migrate/internal/fixture"
)

func TestBaseline(t *testing.T) {
	known := migrate.Finding{Package: "example.com/a", Kind: "publisher", Name: "odd \"name\"\n", Uses: 3}
	text := migrate.NewBaseline([]migrate.Finding{known}).String()

	grown, shrunk, other := known, known, known
	grown.Uses, shrunk.Uses, other.Name = 4, 2, "other"
	for name, saved := range map[string]string{
		"as written": text,
		"on Windows": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"in UTF-16":  "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00",
		"with CR":    strings.ReplaceAll(text, "\n", "\r"),
		"spaced":     "\n  " + strings.ReplaceAll(text, " publisher ", "\t publisher  ") + "\n\n",
	} {
		baseline, err := migrate.ParseBaseline(saved)
		require.NoError(t, err, name)
		assert.Equal(t, []migrate.Finding{other}, baseline.New([]migrate.Finding{shrunk, other}), name)
		assert.Equal(t, []migrate.Finding{grown}, baseline.New([]migrate.Finding{grown}), name)
	}

	_, err := migrate.ParseBaseline(text + "<<<<<<< ours\n")
	assert.ErrorContains(t, err, "line 4 ")
}

func TestBaselineOfTheFirstFormatAcceptsTheSameCode(t *testing.T) {
	code := `func open(name string) datacenter.IPubApi {
	pub := datacenter.MBApiFactory.CreatePubApi(name)
	pub.Connect("label")
	return pub
}

func run() {
	open("left").PubMsg("a", "")
	open("right").PubMsg("b", "")
	datacenter.MBApiFactory.Clear()
}
`
	// The released migrate-lint wrote this for that code.
	baseline, err := migrate.ParseBaseline(`# Known legacy uses, written by migrate-lint -write-baseline: package, kind, name, count.
example.com/fleet/a call "Clear" 1
example.com/fleet/a publisher "left" 3
example.com/fleet/a publisher "right" 3
`)
	require.NoError(t, err)
	dir := fixture.NewModule(t, fixture.Files{"a/a.go": file("a", code)})
	assert.Empty(t, baseline.New(plan(t, dir, migrate.Options{}).Findings))

	fixture.Files{"a/a.go": file("a", code+sender("added", "c", "1"))}.Write(t, dir)
	added := baseline.New(plan(t, dir, migrate.Options{}).Findings)
	require.Len(t, added, 1)
	assert.Equal(t, "added", added[0].Name)
}
