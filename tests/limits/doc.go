// Package limits tests that memory and threads stay bounded as keys, topics and messages grow. Each
// measurement runs in a process of its own, without the race detector. It has only tests.
package limits
