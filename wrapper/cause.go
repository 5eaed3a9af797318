package wrapper

import "errors"

// EncodeCause returns the codec's own error if err says that this endpoint could not encode a
// message, a request or a reply. Otherwise it returns nil, also when it is a server that failed.
func EncodeCause(err error) error { return codecError(err, EncodeError) }

// DecodeCause returns the codec's own error if err says that this client could not decode a reply.
// Otherwise it returns nil, also when it is the server that could not decode the request.
func DecodeCause(err error) error { return codecError(err, DecodeError) }

// codecError takes apart an error that was made here, as a code and a wrapped cause. One that a
// server reported has only the code.
func codecError(err error, code StatusCode) error {
	coded, ok := errors.AsType[interface {
		error
		Unwrap() []error
	}](err)
	if !ok {
		return nil
	}
	if parts := coded.Unwrap(); len(parts) == 2 && errors.Is(parts[0], code) {
		return errors.Unwrap(parts[1])
	}
	return nil
}
