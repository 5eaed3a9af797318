package mcap

import (
	"errors"
	"fmt"

	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

// ErrNoSchema is wrapped by ParseType's error if the recording has no definition of a CDR type.
var ErrNoSchema = errors.New("the recording has no definition of the type")

// ParseType returns the type that decodes the messages of a "cdr" channel. It comes from the schema that
// the publishers advertised, or else from a "ros2msg", "ros2idl" or "omgidl" schema. It reads no file.
func (c *Channel) ParseType() (*dynamic.Type, error) {
	if c.MessageEncoding != encodingCDR {
		return nil, fmt.Errorf("%w: the message encoding is %.40q, not cdr", ErrNoSchema, c.MessageEncoding)
	}
	t, err := c.parseSchemas()
	if err != nil {
		return nil, fmt.Errorf("type %.200q: %w", c.Schema.Name, err)
	}
	return t, nil
}

func (c *Channel) parseSchemas() (t *dynamic.Type, err error) {
	err = ErrNoSchema
	if c.Type.Schema != "" { // it is exact, where MCAP's encodings lack keys or defaults
		if t, err = dynamic.ParseSchema(c.Type.Schema); err == nil {
			return t, nil
		}
	}
	switch s := c.Schema; {
	case s.Data == "" && s.Name != "std_msgs/msg/Empty": // rosbag2 stores no text if it found none
		return nil, err
	case s.Encoding == encodingROS2Msg, s.Encoding == encodingROS2IDL:
		return dynamic.ParseRos2Definitions(s.Name, s.Data)
	case s.Encoding == encodingOMGIDL:
		return dynamic.ParseIDL(s.Name, s.Data)
	}
	return nil, fmt.Errorf("%w: the schema encoding is %.40q, not ros2msg, ros2idl or omgidl", ErrNoSchema, c.Schema.Encoding)
}
