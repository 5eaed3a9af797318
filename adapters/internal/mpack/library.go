package mpack

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
)

// An appender is an encoder that writes to the end of a slice.
type appender struct {
	encoder *msgpack.Encoder
	buf     []byte
}

func (a *appender) Write(p []byte) (int, error) {
	a.buf = append(a.buf, p...)
	return len(p), nil
}

func (a *appender) WriteByte(c byte) error {
	a.buf = append(a.buf, c)
	return nil
}

var appenders = sync.Pool{New: func() any { return &appender{encoder: msgpack.NewEncoder(nil)} }}

func libraryAppend(dst []byte, v reflect.Value, form Form) ([]byte, error) {
	a := appenders.Get().(*appender)
	defer func() {
		a.buf = nil
		appenders.Put(a)
	}()
	a.buf = dst
	a.encoder.Reset(a)
	if form == ArrayForm {
		a.encoder.UseArrayEncodedStructs(true)
		v = withoutNils(v)
	}
	// Interface makes a copy that is not addressable, which is what Marshal would have been given.
	if err := a.encoder.Encode(v.Interface()); err != nil {
		return dst, err
	}
	return a.buf, nil
}

// withoutNils returns a copy of v in which nil slices and maps are empty.
func withoutNils(v reflect.Value) reflect.Value {
	c := reflect.New(v.Type()).Elem()
	c.Set(v)
	replaceNils(c)
	return c
}

// replaceNils changes v, but none of the memory that v refers to.
func replaceNils(v reflect.Value) {
	t := v.Type()
	if marshalsItself(t) || !v.CanSet() && t.Kind() != reflect.Struct {
		return
	}
	switch t.Kind() {
	case reflect.Struct:
		for f, value := range v.Fields() {
			if (f.IsExported() || f.Anonymous) && tagOf(f).Name != "-" {
				replaceNils(value)
			}
		}
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(t, 0, v.Len()), v))
		fallthrough
	case reflect.Array:
		for i := 0; t.Elem().Kind() >= reflect.Array && i < v.Len(); i++ { // numbers come before Array
			replaceNils(v.Index(i))
		}
	case reflect.Map:
		m := reflect.MakeMapWithSize(t, v.Len())
		for key, value := range v.Seq2() {
			m.SetMapIndex(key, withoutNils(value))
		}
		v.Set(m)
	case reflect.Pointer:
		if !v.IsNil() {
			v.Set(withoutNils(v.Elem()).Addr())
		}
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(withoutNils(v.Elem()))
		}
	}
}

type guardedDecoder struct {
	decoder *msgpack.Decoder
	guard   guard
}

var decoders = sync.Pool{New: func() any { return &guardedDecoder{decoder: msgpack.NewDecoder(nil)} }}

func libraryDecode(data []byte, msg any, interns bool) (err error) {
	defer func() {
		// The library panics on some payloads, such as one with an array for a map's key.
		if r := recover(); r != nil {
			err = fmt.Errorf("msgpack: %v", r)
		}
	}()
	d := decoders.Get().(*guardedDecoder)
	d.guard.interns = interns
	if err := d.guard.admit(data); err != nil {
		return err
	}
	d.decoder.Reset(&d.guard)
	if err := d.decoder.Decode(msg); err != nil {
		return err // a decoder that failed can keep state that Reset does not clear
	}
	d.guard.Reset(nil)
	decoders.Put(d)
	return nil
}
