package dynamic_test

import (
	"fmt"
	"log"

	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

func Example() {
	wheel, err := dynamic.FindType("robot_msgs/msg/Wheel", "testdata")
	if err != nil {
		log.Fatal(err)
	}
	node, err := wrapper.NewNode("tool")
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	received := make(chan dynamic.Message)
	if _, err := dynamic.NewSubscriber(node, "wheel", wheel, func(msg dynamic.Message) { received <- msg }); err != nil {
		log.Fatal(err)
	}
	pub, err := dynamic.NewPublisher(node, "wheel", wheel)
	if err != nil {
		log.Fatal(err)
	}
	msg, err := wheel.FromYAML([]byte("{speed: 0.5}"))
	if err != nil {
		log.Fatal(err)
	}
	if err := pub.PubMsg(msg); err != nil {
		log.Fatal(err)
	}
	fmt.Println(<-received)
	// Output: {"speed":0.5,"grip":1}
}

func ExampleMessage_Set() {
	status, err := dynamic.FindType("robot_msgs/msg/Status", "testdata")
	if err != nil {
		log.Fatal(err)
	}
	msg := status.New()
	fmt.Println(msg.Set("wheels[1].speed", 2))
	fmt.Println(dynamic.Get[float64](msg, "wheels[1].speed"))
	fmt.Println(msg.Set("wheels[1].sped", 2))
	// Output:
	// <nil>
	// 2 <nil>
	// field wheels[1]: no such field "sped" in robot_msgs::msg::Wheel; it has speed, grip
}
