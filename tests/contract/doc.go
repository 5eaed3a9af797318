// Package contract tests the promises of docs/reliability.md, across real processes and through
// both APIs. It has only tests.
//
// Each process is the same scriptable peer. A test opens endpoints in it, tells it what to send,
// and reads what it has seen.
package contract
