package mcap

import "github.com/ddsbus/ddsbus/wrapper"

// DefaultBufferSize is the default of [WithBufferSize].
const DefaultBufferSize = 256 << 20

// A RecorderOption is a setting of a [Recorder]. Every [WriterOption] is one too.
type RecorderOption interface{ applyTo(*recorderSettings) }

type recorderSettings struct {
	writerSettings
	bufferSize         int
	wire               wrapper.Wire
	includeDirectories []string
}

type recorderOption func(*recorderSettings)

func (o recorderOption) applyTo(s *recorderSettings) { o(s) }
func (o WriterOption) applyTo(s *recorderSettings)   { o(&s.writerSettings) }

// WithBufferSize sets how many bytes of messages may wait to be written, which one message can exceed. Beyond
// that, new messages are counted as lost, large ones first. The default is 256 MiB, and the least is 4 MiB.
func WithBufferSize(bytes int) RecorderOption {
	return recorderOption(func(s *recorderSettings) { s.bufferSize = bytes })
}

// WithWire records only one wire, with what bridges relay to it. By default both are recorded, and a
// bridged message only on the wire that it was published on.
func WithWire(wire wrapper.Wire) RecorderOption {
	return recorderOption(func(s *recorderSettings) { s.wire = wire })
}

// WithIncludeDirectories adds directories that are searched, before AMENT_PREFIX_PATH, for the definition
// of a type that its publisher does not advertise.
func WithIncludeDirectories(directories ...string) RecorderOption {
	return recorderOption(func(s *recorderSettings) { s.includeDirectories = append(s.includeDirectories, directories...) })
}
