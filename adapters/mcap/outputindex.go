package mcap

import (
	"cmp"
	"io"
	"os"

	foxglove "github.com/foxglove/mcap/go/mcap"
)

// maxIndexMemory is how much of an index is kept in memory.
const maxIndexMemory = 64 << 10

// An indexBuffer collects index records until a file is closed. It moves them to a temporary file, so
// that memory does not grow with the recording.
type indexBuffer struct {
	encoder   *foxglove.Writer
	size      int64
	directory string
	file      *os.File // has the first size-len(tail) bytes
	tail      []byte
}

func newIndexBuffer(directory string) *indexBuffer {
	b := &indexBuffer{directory: directory}
	b.encoder = newRecordEncoder(b)
	return b
}

// Write never fails: what cannot be moved to the temporary file stays in memory.
func (b *indexBuffer) Write(data []byte) (int, error) {
	if len(b.tail) >= maxIndexMemory && b.spill() == nil {
		b.tail = b.tail[:0]
	}
	b.tail, b.size = append(b.tail, data...), b.size+int64(len(data))
	return len(data), nil
}

func (b *indexBuffer) spill() (err error) {
	if b.file == nil {
		if b.file, err = os.CreateTemp(b.directory, ".ddsbus-index-*"); err != nil {
			return err
		}
		_ = os.Remove(b.file.Name()) // so that nothing remains if the process is killed
	}
	_, err = b.file.WriteAt(b.tail, b.size-int64(len(b.tail)))
	return err
}

func (b *indexBuffer) copyTo(w io.Writer) error {
	var spillErr error
	if b.file != nil {
		_, spillErr = io.Copy(w, io.NewSectionReader(b.file, 0, b.size-int64(len(b.tail))))
	}
	_, err := w.Write(b.tail)
	return cmp.Or(spillErr, err)
}

func (b *indexBuffer) close() {
	if b.file != nil {
		b.file.Close()
	}
}
