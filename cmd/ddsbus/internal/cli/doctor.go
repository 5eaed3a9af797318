package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/doctor"
	"github.com/ddsbus/ddsbus/wrapper"
)

func doctorCommand() *cobra.Command {
	var s session
	var strict bool
	cmd := s.offline(&cobra.Command{
		Use:   "doctor",
		Short: "Explain why messages do not arrive, and how to fix it",
		Long: `Explain why messages do not arrive, and how to fix it.

Run it with the environment of the program in question. It reports the reach and
domain in force, and then every mismatch, missing end and duplicate server.
It exits with status 1 if it finds a fault.`,
		Args: cobra.NoArgs,
	}, func(ctx context.Context, _ []string) error {
		findings, seen, err := s.examine(ctx)
		if err != nil {
			return err
		}
		order := []doctor.Severity{doctor.Note, doctor.Warning, doctor.Fault} // the worst ends up beside the prompt
		slices.SortStableFunc(findings, func(a, b doctor.Finding) int {
			return cmp.Compare(slices.Index(order, a.Severity), slices.Index(order, b.Severity))
		})
		count := map[doctor.Severity]int{}
		for _, f := range findings {
			count[f.Severity]++
		}
		if s.json {
			err = s.printJSON(findings)
		} else {
			err = s.print(findingsText(findings) + seen + "\n")
		}
		verdict := counted(count[doctor.Fault], "fault") + ", " + counted(count[doctor.Warning], "warning")
		if count[doctor.Fault] > 0 || strict && count[doctor.Warning] > 0 {
			return errors.New(verdict)
		}
		if err == nil && !s.json {
			err = s.print(verdict + "\n")
		}
		return err
	})
	cmd.Flags().BoolVar(&strict, "strict", false, "exit with status 1 for a warning too")
	s.jsonFlag()
	return cmd
}

// examine returns the findings, and a sentence about how much there was to examine.
func (s *session) examine(ctx context.Context) (findings []doctor.Finding, seen string, err error) {
	reach, err := wrapper.ResolveReach(s.nodeOptions()...)
	if err == nil {
		err = s.join()
	}
	if findings = doctor.Settings(&reach, err); err != nil {
		return findings, "The bus could not be examined.", nil
	}
	defer s.node.Close()

	// Programs come and go, so only one that is there both before and after counts as unheard.
	socketsBefore, _ := os.ReadFile(udpTable) // without it there is only less to say
	silent, err := s.silentParticipants(ctx)
	if err != nil {
		return nil, "", err
	}
	t, err := s.look(ctx)
	if err != nil {
		return nil, "", err
	}
	graph, err := s.node.Graph(ctx)
	socketsAfter, _ := os.ReadFile(udpTable)
	findings = slices.Concat(findings, doctor.Unheard(&reach, graph.Participants, string(socketsBefore), string(socketsAfter)),
		doctor.Silent(silent), doctor.ExamineHandshakes(&reach), doctor.Bus(t), doctor.SharedMemory(graph.Participants, t))
	if !s.ros2 && slices.ContainsFunc(graph.Endpoints, func(e wrapper.EndpointInfo) bool { return e.ROS2 }) {
		findings = append(findings, doctor.Finding{
			Severity: doctor.Note, Check: "not examined", Subject: "ROS 2", Cause: "some ROS 2 programs are within reach, but perhaps not all",
			Fix: "to examine them, add --ros2",
		})
	}
	return findings, fmt.Sprintf("Examined %s, %s and %s.",
		counted(len(t.Nodes), "node"), counted(len(t.Topics), "topic"), counted(len(t.Services), "service")), err
}

const udpTable = "/proc/self/net/udp"

// introduction is how long a program that has just started may take to tell its endpoints.
const introduction = 2 * time.Second

// silentParticipants returns those that are silent now, and stay so for longer than a newcomer does.
func (s *session) silentParticipants(ctx context.Context) ([]wrapper.ParticipantInfo, error) {
	first, err := s.node.Graph(ctx)
	if err != nil {
		return nil, err
	}
	silent := first.Participants
	ctx, cancel := context.WithTimeout(ctx, introduction)
	defer cancel()
	err = s.node.WatchGraph(ctx, func(g wrapper.Graph) bool {
		silent = slices.DeleteFunc(silent, func(p wrapper.ParticipantInfo) bool { return !p.Silent || !slices.Contains(g.Participants, p) })
		return len(silent) > 0
	})
	if errors.Is(err, wrapper.Timeout) {
		return silent, nil
	}
	return nil, err
}

func findingsText(findings []doctor.Finding) string {
	var text strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&text, "%s %s: %s\n", strings.ToUpper(string(f.Severity)), f.Check, f.Subject)
		text.WriteString(indent(strings.TrimSpace(f.Cause)) + "\n")
		if f.Severity != doctor.Note {
			f.Fix = "fix: " + f.Fix
		}
		if f.Fix != "" {
			text.WriteString(indent(f.Fix) + "\n")
		}
	}
	return text.String() + "\n"
}
