// Package mcap records a bus to MCAP files, reads them and replays them. It is apart from package
// adapters so that only programs that use it link the MCAP and compression libraries.
//
// docs/recording.md describes the commands that are built on it, and the contents of a file.
package mcap
