// Package publictype gives the command line the model behind a *dynamic.Type, which the public API cannot name.
package publictype

import "github.com/ddsbus/ddsbus/internal/schema"

// GetModel returns the model of a *dynamic.Type. Only package dynamic sets it, during its initialization.
var GetModel func(dynamicType any) schema.Type
