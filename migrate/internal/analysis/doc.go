// Package analysis plans a migration. It never edits: each planning function returns units of
// immutable rewrites, which package transform turns into edits.
//
// A migration is a sequence of passes, and the program is type-checked again after each:
//
//  1. [Survey.PlanPort] moves each handle to the typed API's direct counterpart, with its payloads
//     as bytes. That needs no knowledge of topics or types, and is the only pass that can decline.
//  2. [Passes] then improve the result. They replace marshalling calls with codecs, give handlers
//     and helpers their types, and use an endpoint of one topic where the topic is a constant.
//     Each leaves alone what it does not recognize, so each also works on code from an earlier run.
package analysis
