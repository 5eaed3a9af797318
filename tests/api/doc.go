// Package api tests that go doc shows the whole of each public package. It has only tests.
package api
