// Package idlinterop tests generated code against C programs that are built with Cyclone's idlc.
package idlinterop
