// Package migrate moves code from package datacenter, the legacy API, to package wrapper, the typed
// one. It is the library behind the migrate-lint command.
//
// The unit of migration is a handle with all its uses, across the whole module: [Plan] rewrites all
// of it or none of it. The new code sends the same bytes on the same wire, so programs can migrate
// one at a time. [Analyzer] only reports, since one package does not show all of a handle's uses.
//
// A //migrate:ignore comment leaves a handle alone and unreported. It covers its own line, or the
// next statement or declaration, or, before the package clause, the file.
package migrate
