package migrate

import (
	"cmp"
	"fmt"
	"strings"
)

// A Status is what a migration does with a legacy use.
type Status string

const (
	// Typed is a handle that is rewritten with its messages' own types.
	Typed Status = "typed"
	// Raw is a handle that is rewritten, but carries some payload as bytes.
	Raw Status = "raw"
	// Mapped is a use that is no handle, such as a call of Clear, and is rewritten or dropped.
	Mapped Status = "mapped"
	// Declined is a use that stays on the legacy API.
	Declined Status = "declined"
)

// A Finding is a call that creates a legacy handle, a call of the factory that makes none, a legacy
// type that no handle reaches, or a file outside the build that imports the legacy package.
type Finding struct {
	Position Position `json:"position"`
	Package  string   `json:"package"`
	// Kind is "publisher", "subscriber", "server", "client", "call", "declaration" or "file".
	Kind string `json:"kind"`
	// Name is the one given to Create, or several, with * for a part that is not constant.
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Uses counts it, and the calls of a handle's methods.
	Uses int   `json:"uses"`
	Ends []End `json:"ends,omitempty"`
	// Blocker is set if the status is Declined.
	Blocker *Blocker `json:"blocker,omitempty"`
	// Notes say why a payload stays bytes, and what else deserves a look.
	Notes []Note `json:"notes,omitempty"`
}

// A Position is a place in a file. Lines and columns start at 1.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

func (p Position) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

func (p Position) compare(other Position) int {
	return cmp.Or(strings.Compare(p.File, other.File), cmp.Compare(p.Line, other.Line), cmp.Compare(p.Column, other.Column))
}

// An End is a handle's part in one topic or service.
type End struct {
	// Topic has * for a part that is not constant.
	Topic   string  `json:"topic"`
	Message Message `json:"message"`
	// Reply is set for a service.
	Reply *Message `json:"reply,omitempty"`
}

// A Message is a Go type and its codec, such as "msgpack", "json" or "cdr". Bytes have the codec "raw"
// and no type. A message that the program ignores, or that is still on the legacy API, has neither.
type Message struct {
	Type  string `json:"type,omitempty"`
	Codec string `json:"codec"`
}

func (m Message) String() string {
	switch {
	case m.Codec == "":
		return "anything"
	case m.Type == "":
		return "bytes"
	}
	return m.Type + " (" + m.Codec + ")"
}

// Types describes what travels, such as "main.Query (json) -> bytes".
func (e End) Types() string {
	if e.Reply == nil {
		return e.Message.String()
	}
	return e.Message.String() + " -> " + e.Reply.String()
}

// A Blocker is the use that keeps a handle on the legacy API.
type Blocker struct {
	Position Position `json:"position"`
	// Code names the reason, as the migration guide lists it.
	Code   string `json:"code"`
	Reason string `json:"reason"`
	// Advice is the manual step.
	Advice string `json:"advice"`
}

// A Note is a remark about a handle that is rewritten.
type Note struct {
	Position Position `json:"position"`
	Text     string   `json:"text"`
}
