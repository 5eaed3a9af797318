package dynamic

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/textformat"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// FromYAML returns the message that data spells, as "ros2 topic pub" takes it: for example
// "{linear: {x: 0.5}}". Fields that it leaves out have their defaults, and an unknown field is an
// error. A time may be "now", and a std_msgs/Header may be "auto". A byte may be a character, as
// "ros2 topic echo" prints it: '7' is 55. A message that an echo command has shortened is an error.
func (t *Type) FromYAML(data []byte) (Message, error) {
	root, err := textformat.ReadYAML(string(data))
	switch {
	case err != nil:
		return Message{}, fmt.Errorf("%w: %w", cdr.ErrEncoding, err)
	case root == nil || textformat.IsYAMLNull(root):
		return t.New(), nil
	}
	return t.from(&yamlSource{pending: []*yaml.Node{root}, budget: 2*len(data) + aliasAllowance})
}

// aliasAllowance is how many bytes of values a document's aliases may stand for.
const aliasAllowance = 1 << 20

type yamlSource struct {
	pending []*yaml.Node // last first
	budget  int
}

func (s *yamlSource) next(expected *node) (token, error) {
	n := pop(&s.pending)
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if s.budget -= len(n.Value) + len(n.Content); s.budget < 0 {
		return token{}, fmt.Errorf("%w: the YAML's aliases stand for more than %d MiB", cdr.ErrLimit, aliasAllowance>>20)
	}
	for _, child := range slices.Backward(n.Content) {
		s.pending = append(s.pending, child)
	}
	switch {
	case n.Kind == yaml.SequenceNode:
		return token{kind: tokenList, count: len(n.Content)}, nil
	case n.Kind == yaml.MappingNode:
		return token{kind: tokenMap, count: len(n.Content) / 2}, nil
	case textformat.IsYAMLNull(n):
		return token{kind: tokenNull}, nil
	case n.ShortTag() == "!!binary":
		return bytesToken(textformat.DecodeBase64(n))
	case isCharacter(n, expected.schema):
		r, _ := utf8.DecodeRuneInString(n.Value)
		return numberToken(tokenUint, uint64(r)), nil
	}
	// The field's type says what a scalar means, so "data: 007" keeps its zeros in a string.
	return token{kind: tokenText, text: n.Value}, nil
}

// isCharacter reports whether the scalar n is a character that stands for its code, as "ros2 topic echo"
// prints a value of type t. A digit is one only in single quotes, since JSON has numbers in double quotes.
func isCharacter(n *yaml.Node, t schema.Type) bool {
	if t != schema.Octet && t != schema.Char && t != schema.WChar || utf8.RuneCountInString(n.Value) != 1 {
		return false
	}
	return n.Style == yaml.SingleQuotedStyle || n.Value[0] < '0' || n.Value[0] > '9'
}

// MarshalYAML lets package yaml write the message, with its fields in order.
func (m Message) MarshalYAML() (any, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(m.AppendYAML(nil), &document); err != nil {
		return nil, err
	}
	return document.Content[0], nil
}

// AppendYAML appends the message as lines of YAML, laid out as "ros2 topic echo" does. Characters
// that do not print are escaped, so the text is safe on a terminal.
func (m Message) AppendYAML(dst []byte) []byte { return m.AppendShortYAML(dst, 0) }

// AppendShortYAML is like [Message.AppendYAML], but shows only the first limit elements of each
// collection and bytes of each string, and then "...". A limit of 0 is none.
func (m Message) AppendShortYAML(dst []byte, limit int) []byte {
	w := textformat.YAMLWriter{Text: dst, Limit: limit}
	m.node().writeYAML(&w, m.value, textformat.Position{})
	return w.Text
}

func (n *node) writeYAML(w *textformat.YAMLWriter, v value, at textformat.Position) {
	switch {
	case n.isAggregate():
		block := at.BeginMapping()
		for f, v := range n.members(v) {
			inner := w.BeginElement(&block)
			w.Text = append(w.Text, f.yamlName...)
			f.node.writeYAML(w, v, inner)
		}
		w.EndBlock(&block, false)
	case n.kind == kindMap:
		block, shown := at.BeginMapping(), w.CountShown(n.length(v))
		for i := range shown {
			key, elem := entry(v, i)
			inner := w.BeginElement(&block)
			w.Text = append(n.key.appendYAMLScalar(w.Text, key), ':')
			n.elem.writeYAML(w, elem, inner)
		}
		w.EndBlock(&block, shown < n.length(v))
	case n.isList():
		block, shown := at.BeginList(), w.CountShown(n.length(v))
		var elem value
		for i := range shown {
			elem = n.atReusing(v, i, elem)
			n.elem.writeYAML(w, elem, w.BeginElement(&block))
		}
		w.EndBlock(&block, shown < n.length(v))
	case n.kind == kindString:
		w.Text = append(w.AppendString(w.BeginScalar(at), v.text()), '\n')
	default:
		w.Text = append(n.appendYAMLScalar(w.BeginScalar(at), v), '\n')
	}
}

func (n *node) appendYAMLScalar(dst []byte, v value) []byte {
	switch {
	case n.kind == kindString:
		return textformat.AppendYAMLString(dst, v.text())
	case n.names != nil:
		return quote.AppendYAML(dst, n.names[v.bits])
	case !n.primitive.IsFloat():
		return n.appendInteger(dst, v)
	}
	return textformat.YAMLFloats.AppendFloat(dst, n.float(v), n.floatBits())
}
