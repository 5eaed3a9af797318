// Package typedescription has the messages of type_description_interfaces, with which a ROS 2 node
// describes the types of its endpoints. Every node serves [GetTypeDescription_Service], and package
// dynamic calls it.
package typedescription

//go:generate go run ../../../cmd/ddsbus gen --flat -o . ../definitions/type_description_interfaces
