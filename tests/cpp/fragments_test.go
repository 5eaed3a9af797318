package cpp_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

// compileSource checks a translation unit against the installed headers.
func compileSource(t *testing.T, source string, flags ...string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "source.cpp")
	require.NoError(t, os.WriteFile(path, []byte(source), 0o600))
	runCommand(t, "g++", append(flags, "-fsyntax-only", "-I"+filepath.Join(testenv.InstallCpp(t), "include"), path)...)
}

func TestEachHeaderCompilesAlone(t *testing.T) {
	t.Parallel()
	for header, declared := range map[string]string{
		"api_factory.h": "MBApiFactory", "msg_bus_api_base.h": "IMsgBusApiBase", "ps_pub_api.h": "IPubApi", "ps_sub_api.h": "ISubApi",
		"service_client_api.h": "IServiceClientApi", "service_server_api.h": "IServiceServerApi", "string_limited.hpp": "STRING",
	} {
		compileSource(t, fmt.Sprintf("#include <datacenter/%s>\ndatacenter::%s *declared;\n", header, declared),
			"-std=c++17", "-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Wold-style-cast", "-Werror", "-fno-exceptions", "-fno-rtti")
	}
}

// TestReferenceFragmentsCompile reads the legacy code in the original library's design document.
func TestReferenceFragmentsCompile(t *testing.T) {
	t.Parallel()
	document, err := os.ReadFile(testenv.Corpus(t, "..", "reference", "dds-wrapper-design.zh.txt"))
	if os.IsNotExist(err) {
		t.Skip("there is no reference directory beside DDSBUS_CORPUS")
	}
	require.NoError(t, err)
	fragments := regexp.MustCompile(`(?s)\n// ── datacenter [^\n]*\n(.*?)\n// ── dds_wrapper`).FindAllStringSubmatch(string(document), -1)
	require.Len(t, fragments, 3)

	source := "#include <datacenter/api_factory.h>\nusing namespace datacenter;\nSTRING serialized_string, req_str;\n"
	for i, fragment := range fragments {
		source += fmt.Sprintf("void fragment%d() {\n%s}\n", i, strings.ReplaceAll(fragment[1], "{ ... }", "{}"))
	}
	compileSource(t, source, "-std=c++17")
}
