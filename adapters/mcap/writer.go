package mcap

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/ddsbus/ddsbus/wrapper"
)

// A Writer writes messages to a recording, in the caller's goroutine. Its memory does not grow with the
// recording's length. It is not safe for concurrent use. To record a bus, use a [Recorder].
//
// After an error from the file system, every method returns that error. Close must still be called: it
// ends the file after the last chunk that was written whole.
type Writer struct {
	output  *output
	records []byte // the messages of the next chunk
}

// Create starts a recording at path. The error wraps fs.ErrExist if it would overwrite a file without
// [WithOverwrite].
func Create(path string, opts ...WriterOption) (*Writer, error) {
	var settings writerSettings
	for _, opt := range opts {
		opt(&settings)
	}
	o, err := newOutput(path, settings)
	if err != nil {
		return nil, err
	}
	return &Writer{output: o}, nil
}

// Write adds a message, and keeps none of its memory. The error is wrapper.InvalidArgument if its Channel
// is nil, and wrapper.TooLarge if that would be the recording's 65,536th channel.
func (w *Writer) Write(m Message) error {
	if m.Channel == nil {
		return fmt.Errorf("%w: the message has no Channel", wrapper.InvalidArgument)
	}
	id, err := w.output.channels.register(m.Channel)
	if err != nil {
		return err
	}
	if len(w.records)+messageHeaderSize+len(m.Data) > targetChunkSize {
		_ = w.Flush() // the output keeps the error
	}
	if w.output.err == nil {
		w.records = appendMessageRecord(w.records, id, m.SourceTime, m.ReceiveTime, m.Data)
	}
	return w.output.err
}

// WriteLoss notes that the recording lacks some messages.
func (w *Writer) WriteLoss(loss Loss) error {
	_ = w.Flush() // the output keeps the error
	return w.output.writeLoss(loss)
}

// Flush passes the messages that have been written to the operating system, so that they can be read
// even if the process is killed.
func (w *Writer) Flush() error {
	_, err := w.output.writeMessages(w.records)
	w.records = w.records[:0]
	return err
}

// Close flushes, writes the file's index and closes it. It may be repeated.
func (w *Writer) Close() error {
	if errors.Is(w.Flush(), fs.ErrClosed) {
		return nil
	}
	return w.output.close()
}
