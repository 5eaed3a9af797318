// Server divides numbers for clients, until it is interrupted.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/ddsbus/ddsbus/wrapper"
)

type Division struct{ Dividend, Divisor int64 }

type Result struct{ Quotient, Remainder int64 }

func divide(_ context.Context, d Division) (Result, error) {
	if d.Divisor == 0 {
		// The caller gets the error at once, with its code and text.
		return Result{}, fmt.Errorf("division by zero: %w", wrapper.InvalidArgument)
	}
	return Result{d.Dividend / d.Divisor, d.Dividend % d.Divisor}, nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	node, err := wrapper.NewNode("divider")
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	if _, err := wrapper.NewServer(node, "divide", divide); err != nil {
		log.Fatal(err)
	}
	fmt.Println("serving")
	<-ctx.Done()
}
