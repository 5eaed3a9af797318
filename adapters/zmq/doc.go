// Package zmq is a gateway between ZeroMQ sockets and the legacy wire. It is the only library
// package that links libzmq. The ddsbus-zmq command runs it from a route file, and a program of your
// own can also give it a [Framing] written in Go. See docs/gateway.md.
package zmq
