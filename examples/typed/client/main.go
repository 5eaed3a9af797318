// Client calls the typed server twice, and handles a refusal.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/ddsbus/ddsbus/wrapper"
)

type Division struct{ Dividend, Divisor int64 }

type Result struct{ Quotient, Remainder int64 }

func main() {
	node, err := wrapper.NewNode("calculator")
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	client, err := wrapper.NewClient[Division, Result](node, "divide")
	if err != nil {
		log.Fatal(err)
	}
	for _, d := range []Division{{17, 5}, {1, 0}} {
		// Without a deadline in its context, a call waits five seconds for a server and its reply.
		r, err := client.Request(context.Background(), d)
		switch {
		case errors.Is(err, wrapper.InvalidArgument):
			fmt.Printf("%d / %d was refused\n", d.Dividend, d.Divisor)
		case err != nil:
			log.Fatal(err)
		default:
			fmt.Printf("%d / %d = %d, remainder %d\n", d.Dividend, d.Divisor, r.Quotient, r.Remainder)
		}
	}
}
