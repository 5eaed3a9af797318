// Package released tests that programs built from the released commit exchange messages and calls
// with programs built from the working tree, and that the released examples and generated code build
// and run on the working tree. It has only tests, which skip without the git history.
package released
