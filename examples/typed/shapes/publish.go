package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/ddsbus/ddsbus/wrapper"
)

// The size of the area that shapes move in.
const width, height = 240, 270

func publish(ctx context.Context, c *config, node *wrapper.Node, topic string) error {
	color := cmp.Or(c.color, "BLUE")
	pub, err := wrapper.NewPublisher[ShapeType](node, topic, wrapper.WithQos(c.qos))
	if err != nil {
		return err
	}
	fmt.Printf("Create writer for topic: %s color: %s\n", topic, color)
	pub.SubNotify(func(string) { fmt.Printf("on_publication_matched() topic: '%s'\n", topic) })

	status := statusPrinter{topic: topic, side: "offered"}
	shape := ShapeType{
		X: rand.Int32N(width), Y: rand.Int32N(height), Shapesize: int32(c.size),
		AdditionalPayloadSize: bytes.Repeat([]byte{255}, c.payloadSize),
	}
	for iteration := 0; iteration < c.iterationCount || c.iterationCount == 0; iteration++ {
		advanceShape(c, &shape)
		for i := range c.instanceCount {
			shape.Color = addIndex(color, i)
			if err := pub.PubMsg(shape); err != nil {
				return err
			}
			if c.printsSamples {
				printShape(topic, &shape)
			}
		}
		if !sleep(ctx, c.writePeriod) {
			break
		}
		status.printChanges(pub.Stats())
	}

	if end := map[string]func(ShapeType) error{"u": pub.Unregister, "d": pub.Dispose}[c.finalState]; end != nil {
		for i := range c.instanceCount {
			if err := end(ShapeType{Color: addIndex(color, i)}); err != nil {
				return err
			}
		}
	}
	return nil
}

func advanceShape(c *config, shape *ShapeType) {
	shape.X, shape.Y = (shape.X+3)%width, (shape.Y+2)%height
	if c.size != 0 {
		return
	}
	if c.sizeModulo > 0 {
		shape.Shapesize %= int32(c.sizeModulo)
	}
	shape.Shapesize++
}
