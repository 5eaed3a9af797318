package bridgecodec

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/internal/gotype"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

// A rebuiltCodec converts a dynamic.Message, through CDR, to a program's Go struct, and encodes that.
type rebuiltCodec struct {
	wrapper.Codec // the library's
	native        *dynamic.Type
	goType        reflect.Type
	cdr           *cdr.ValueCodec
	hasSameNames  bool // and not only similar ones
}

var errOtherFields = errors.New("the Go type does not have the native type's fields")

func newRebuiltCodec(native *dynamic.Type, goType *gotype.Type, format string) (*rebuiltCodec, error) {
	if err := goType.CheckMarshalers(format); err != nil {
		return nil, err
	}
	built, err := goType.Build(gotype.Tagged)
	if err != nil {
		return nil, err
	}
	codec, err := cdr.NewValueCodec(built)
	if err != nil {
		return nil, err
	}
	described, err := dynamic.ParseSchema(codec.Info().Schema)
	if err != nil {
		return nil, err
	}
	if codec.Info().Layout != native.Info().Layout || !compareNames(described, native, gotype.AreSimilar) {
		return nil, errOtherFields
	}
	hasSameNames := compareNames(described, native, func(a, b string) bool { return a == b })
	return &rebuiltCodec{getLibrary(format), native, built, codec, hasSameNames}, nil
}

// compareNames reports whether the fields of two types of one layout have equal names. A layout does
// not include names, and two fields of one type may be in a different order. a is not recursive.
func compareNames(a, b *dynamic.Type, equal func(a, b string) bool) bool {
	if a == nil || b == nil {
		return a == b
	}
	fieldsOfA, fieldsOfB := a.Fields(), b.Fields()
	if len(fieldsOfA) != len(fieldsOfB) {
		return false
	}
	for i, f := range fieldsOfA {
		if !equal(gotype.GetFieldName(f.Name), fieldsOfB[i].Name) || !compareNames(f.Message, fieldsOfB[i].Message, equal) {
			return false
		}
	}
	return true
}

func getLibrary(format string) wrapper.Codec {
	if format == gotype.JSON {
		return adapters.JSON()
	}
	return adapters.Msgpack()
}

func (c *rebuiltCodec) Append(dst []byte, msg any) ([]byte, error) {
	message, _ := msg.(*dynamic.Message)
	sample, err := c.native.Append(nil, message)
	if err != nil {
		return dst, err
	}
	value := reflect.New(c.goType).Interface()
	if err := c.cdr.Decode(sample, value); err != nil {
		return dst, err
	}
	return c.Codec.Append(dst, value)
}

func (c *rebuiltCodec) Decode(data []byte, msg any) error {
	value := reflect.New(c.goType).Interface()
	if err := c.Codec.Decode(data, value); err != nil {
		return err
	}
	if err := c.checkFields(data); err != nil {
		return err
	}
	sample, err := c.cdr.Append(nil, value)
	if err != nil {
		return err
	}
	return c.native.Decode(sample, msg.(*dynamic.Message))
}

// checkFields refuses a field that the libraries would skip. data has been decoded, so its lengths and
// its depth are known to be within the adapters' limits.
func (c *rebuiltCodec) checkFields(data []byte) error {
	value := reflect.New(c.goType).Interface()
	if c.Name() == gotype.JSON {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		return decoder.Decode(value)
	}
	decoder := msgpack.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields(true)
	return decoder.Decode(value)
}
