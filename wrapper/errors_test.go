package wrapper_test

import (
	"context"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/wrapper"
)

func TestStatusCodesKeepTheirValues(t *testing.T) {
	for i, code := range []wrapper.StatusCode{
		wrapper.Success, wrapper.InvalidArgument, wrapper.NotConnected, wrapper.DDSError, wrapper.Timeout,
		wrapper.DuplicateName, wrapper.EncodeError, wrapper.DecodeError, wrapper.TooLarge, wrapper.Overloaded,
		wrapper.HandlerError, wrapper.Canceled, wrapper.Incompatible,
	} {
		assert.Equal(t, -i, int(code))
		assert.NotContains(t, code.Error(), "status", "it has words of its own")
		assert.Equal(t, code, wrapper.Code(fmt.Errorf("wrapped: %w", code)))
	}
	assert.EqualError(t, wrapper.StatusCode(42), "status 42")
}

func TestCodeOfOtherErrors(t *testing.T) {
	assert.Equal(t, wrapper.Success, wrapper.Code(nil))
	assert.Equal(t, wrapper.Timeout, wrapper.Code(context.DeadlineExceeded))
	assert.Equal(t, wrapper.Canceled, wrapper.Code(context.Canceled))
	assert.Equal(t, wrapper.HandlerError, wrapper.Code(io.EOF))
}
