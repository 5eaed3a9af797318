package mcap

import (
	"bytes"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// A compressor compresses chunks, one at a time.
type compressor struct {
	algorithm Compression
	zstd      *zstd.Encoder
	lz4       *lz4.Writer
	buffer    []byte
}

// compress returns a chunk's records as they are to be stored, which is valid until the next call, and
// MCAP's name of their compression. Records that do not become smaller are stored as they are.
func (c *compressor) compress(records []byte) (stored []byte, compression string) {
	var err error
	switch c.algorithm {
	case Zstd:
		err = c.compressZstd(records)
	case LZ4:
		err = c.compressLZ4(records)
	default:
		return records, ""
	}
	if err != nil || len(c.buffer) >= len(records) {
		return records, ""
	}
	return c.buffer, string(c.algorithm)
}

// Neither frame has a checksum, since the chunk has a CRC.

func (c *compressor) compressZstd(records []byte) (err error) {
	if c.zstd == nil {
		c.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false))
		if err != nil {
			return err
		}
	}
	c.buffer = c.zstd.EncodeAll(records, c.buffer[:0])
	return nil
}

func (c *compressor) compressLZ4(records []byte) error {
	if c.lz4 == nil {
		c.lz4 = lz4.NewWriter(nil)
		if err := c.lz4.Apply(lz4.BlockSizeOption(lz4.Block256Kb), lz4.ChecksumOption(false)); err != nil {
			return err
		}
	}
	frame := bytes.NewBuffer(c.buffer[:0])
	c.lz4.Reset(frame)
	if _, err := c.lz4.Write(records); err != nil {
		return err
	}
	err := c.lz4.Close()
	c.buffer = frame.Bytes()
	return err
}
