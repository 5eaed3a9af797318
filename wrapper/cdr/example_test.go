package cdr_test

import (
	"fmt"
	"log"

	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

func ExampleFor() {
	type Reading struct {
		Sensor  string `cdr:"key,bound=8"`
		Celsius float32
	}
	codec, err := cdr.For[Reading]()
	if err != nil {
		log.Fatal(err)
	}
	sample, _ := codec.Append(nil, &Reading{"attic", 21.5})
	fmt.Printf("% x\n", sample)

	_, err = codec.Append(nil, &Reading{"greenhouse", 30})
	fmt.Println(err)
	// Output:
	// 00 01 00 00 06 00 00 00 61 74 74 69 63 00 00 00 00 00 ac 41
	// field Sensor: bound exceeded: the length is 10, and at most 8 is allowed
}
