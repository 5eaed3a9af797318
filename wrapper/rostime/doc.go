// Package rostime has a node's clock, which is the system clock or else simulated time from /clock.
// wrapper.Node.Clock returns one. A test can make its own with [NewSource].
//
// Timers, tickers and Sleep measure the time that passes on the clock:
//
//   - Before the first simulated time has arrived, none passes, and Now is the Unix epoch.
//   - While a simulation is paused, none passes.
//   - A forward jump passes at once. Each timer or ticker that it makes due fires once.
//   - A backward jump, or a switch between system and simulated time, counts as no time. Each timer
//     then waits for the duration that it had left.
package rostime
