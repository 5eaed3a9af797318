// Package action has servers and clients of ROS 2 actions: goals that take time, report feedback,
// and may be canceled.
//
// An action is three services and two topics below its name. On a node made with wrapper.WithRos2
// they are ROS 2's. On any other node they use the native wire, and work between ddsbus programs.
// The types come from the descriptor that "ddsbus gen" declares, such as Fibonacci_Action.
package action
