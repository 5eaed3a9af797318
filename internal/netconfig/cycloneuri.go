package netconfig

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ddsbus/ddsbus/internal/status"
)

// A userConfig is CYCLONEDDS_URI as it applies to one domain. Cyclone lets a later setting replace
// an earlier one, but it adds lists together. So ours have to leave room for the user's.
type userConfig struct {
	xml        string
	interfaces []userInterface
	peers      []string
	// ignored names the elements that were left out of xml, as "parent/name".
	ignored []string
	// exclusive says that it has a setting that allows only the interface that it selects.
	exclusive bool
	// listensOnTCP says that it may open a TCP port, and movesPorts that it changes the UDP ones.
	listensOnTCP, movesPorts bool
	// whcHigh is its high watermark, and setsOtherWatermarks says that it has a low or an initial one.
	whcHigh             string
	setsOtherWatermarks bool
	lease               time.Duration // zero if it sets none
}

// A userInterface is one that CYCLONEDDS_URI selects.
type userInterface struct {
	id       string // a name or an address, or empty if Cyclone is to choose
	optional bool
}

// Cyclone's dialect has fragments without a root, end tags without a name, and names cut short, so
// it is not XML.
var (
	uriSource    = regexp.MustCompile(`(?s)<.*?>\s*(?:,|$)|<.*|[^<,\s][^,]*`)
	uriComment   = regexp.MustCompile(`(?s)<!--.*?-->|<\?.*?\?>`)
	uriOldID     = regexp.MustCompile(`(?i)<(Domain)\s*>\s*<Id\s*>([^<]*)</\w*>`)
	uriTag       = regexp.MustCompile(`<(/?)([^\s/>]*)([^>]*?)(/?)>([^<]*)|<[^<]*`)
	uriAttribute = regexp.MustCompile(`(\w+)\s*=\s*["']([^"']*)["']`)
	uriVariable  = regexp.MustCompile(`\$\{(\w+)(?::([-+?])([^{}]*))?\}`)
)

// readUserConfig reads a comma-separated list of fragments and files, without the elements for which
// ignore returns true.
func readUserConfig(uri string, domain int, ignore func(uriElement) bool) (userConfig, error) {
	var (
		c       userConfig
		sources []string
	)
	for _, source := range uriSource.FindAllString(uriComment.ReplaceAllString(uri, ""), -1) {
		if source = strings.TrimRight(source, ", \t\r\n"); !strings.HasPrefix(source, "<") {
			text, err := os.ReadFile(strings.TrimPrefix(source, "file://"))
			if err != nil {
				return userConfig{}, status.Errorf(status.InvalidArgument, "CYCLONEDDS_URI: %w", err)
			}
			source = strings.TrimSpace(uriComment.ReplaceAllString(strings.TrimPrefix(string(text), "\uFEFF"), ""))
			if source != "" && source[0] != '<' {
				return userConfig{}, status.Errorf(status.InvalidArgument, "CYCLONEDDS_URI names a file that is not XML in UTF-8: it starts %.20q", source)
			}
		}
		if source = c.scan(source, domain, ignore); source != "" {
			sources = append(sources, source)
		}
	}
	c.xml = strings.Join(sources, ",")
	return c, nil
}

// scan notes what a source sets, and returns it without the ignored elements and the sections
// of other domains.
func (c *userConfig) scan(source string, domain int, ignore func(uriElement) bool) string {
	var (
		kept     strings.Builder
		path     = []string{""}
		skipped  int  // the length of path inside an element that is left out, or 0 outside one
		ignoring bool // that element is an ignored one, and not another domain's section
	)
	for _, tag := range uriTag.FindAllStringSubmatch(uriOldID.ReplaceAllString(source, `<$1 Id="$2">`), -1) {
		whole, ends, name, attributes, empty, text := tag[0], tag[1] != "", tag[2], tag[3], tag[4], tag[5]
		opens := !ends && name != "" && name[0] != '!'
		if opens {
			path = append(path, name)
		}
		if id := attributeIn(attributes, "id"); skipped == 0 && id != "" && abbreviates(name, "Domain") {
			// A second instance of a domain has a stand-in id, which the user's would not match.
			if number, err := strconv.Atoi(id); err == nil && number == domain {
				whole = "<" + name + ` Id="any"` + empty + ">" + text
			} else if err == nil {
				skipped = len(path)
			}
		}
		if opens {
			e := uriElement{path[len(path)-2], name, attributes, expandVariables(text)}
			if skipped == 0 && ignore(e) {
				skipped, ignoring = len(path), true
			}
			if ignoring {
				c.noteIgnored(e)
			} else if skipped == 0 {
				c.note(e)
			}
		}
		if skipped == 0 {
			kept.WriteString(whole)
		}
		if (ends || empty != "") && len(path) > 1 {
			path = path[:len(path)-1]
		}
		if len(path) < skipped {
			skipped, ignoring = 0, false
		}
	}
	return strings.TrimSpace(kept.String())
}

// note takes in one element.
func (c *userConfig) note(e uriElement) {
	switch {
	case e.matches("Interfaces", "NetworkInterface"):
		c.interfaces = append(c.interfaces, e.parseInterface())
	case e.matches("General", "NetworkInterfaceAddress"):
		c.exclusive = true
		for _, id := range splitList(e.text) {
			c.interfaces = append(c.interfaces, userInterface{id: id})
		}
	case e.matches("General", "ExternalNetworkAddress"):
		c.exclusive = c.exclusive || !strings.EqualFold(e.text, "auto")
	case e.matches("Peers", "Peer"), e.matches("Group", "Peer"):
		c.peers = append(c.peers, e.parsePeerHost())
	case e.matches("Discovery", "LeaseDuration"):
		c.lease = parseLease(e.text)
	case e.matches("Ports"):
		c.movesPorts = true
	case e.matches("TCP"), e.matches("Internal", "MonitorPort"), e.matches("Unsupported", "MonitorPort"):
		c.listensOnTCP = true
	case e.matches("Watermarks", "WhcHigh"):
		c.whcHigh = e.text
	case e.matches("Watermarks", "WhcLow", "WhcHighInit"):
		c.setsOtherWatermarks = true
	}
}

func (c *userConfig) noteIgnored(e uriElement) {
	if name := e.parent + "/" + e.name; !e.isRedundant() && !slices.Contains(c.ignored, name) {
		c.ignored = append(c.ignored, name)
	}
}

func (e uriElement) parseInterface() userInterface {
	return userInterface{
		id:       cmp.Or(attributeIn(e.attributes, "name"), attributeIn(e.attributes, "address")),
		optional: strings.EqualFold(attributeIn(e.attributes, "presence_required"), "false"),
	}
}

func (e uriElement) parsePeerHost() string {
	host, _, _ := strings.Cut(strings.TrimPrefix(attributeIn(e.attributes, "address"), "udp/"), ":")
	return host
}

// parseLease reads one of Cyclone's durations. One that is longer than a day, or not understood, is a day.
func parseLease(text string) time.Duration {
	const day = 24 * time.Hour
	lease, err := time.ParseDuration(strings.NewReplacer(" ", "", "min", "m", "hr", "h").Replace(strings.ToLower(text)))
	if err != nil {
		return day
	}
	return min(lease, day)
}

func abbreviates(short, full string) bool {
	return short != "" && len(short) <= len(full) && strings.EqualFold(short, full[:len(short)])
}

func attributeIn(attributes, name string) string {
	for _, match := range uriAttribute.FindAllStringSubmatch(attributes, -1) {
		if abbreviates(match[1], name) {
			return expandVariables(match[2])
		}
	}
	return ""
}

// expandVariables replaces ${X}, ${X:-default} and ${X:+other} as Cyclone would, the innermost first.
func expandVariables(text string) string {
	for range strings.Count(text, "${") {
		text = uriVariable.ReplaceAllStringFunc(text, func(use string) string {
			parts := uriVariable.FindStringSubmatch(use)
			value := os.Getenv(parts[1])
			if parts[2] == "-" && value == "" || parts[2] == "+" && value != "" {
				return parts[3]
			}
			return value
		})
	}
	return strings.TrimSpace(text)
}

// find returns the interface, which Cyclone also knows by the address of its subnet.
func (u userInterface) find() (netInterface, bool) {
	all, _ := listInterfaces()
	for _, in := range all {
		if in.Name == u.id || in.address.String() == u.id || in.subnet.Masked().Addr().String() == u.id {
			return in, true
		}
	}
	return netInterface{}, false
}

func (u userInterface) isLoopback() bool {
	in, found := u.find()
	return found && in.isLoopback() || u.id == "localhost"
}

// isNetwork reports whether Cyclone, if it starts at all, will use it to reach other hosts.
func (u userInterface) isNetwork() bool {
	_, found := u.find()
	return !u.isLoopback() && (found || !u.optional)
}
