package wrapper

// Lenient returns a codec that never refuses a payload: where c fails to decode one, the message
// is delivered with whatever c had filled in. It suits peers whose messages match only in part.
// Such payloads are neither counted nor logged.
func Lenient(c Codec) Codec { return lenientCodec{c} }

type lenientCodec struct{ Codec }

func (c lenientCodec) Decode(data []byte, msg any) error {
	_ = c.Codec.Decode(data, msg)
	return nil
}

func (c lenientCodec) DescribeType(msg any) (name, schema string) {
	if describer, ok := c.Codec.(TypeDescriber); ok {
		return describer.DescribeType(msg)
	}
	return "", ""
}
