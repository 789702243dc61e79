// Stacks that grow and move while calls are open, and goroutines that change threads.
package main

import (
	"fmt"
	"runtime"
)

type order struct {
	name   string
	amount int
}

//go:noinline
func descend(depth int) int {
	var ballast [64]int
	ballast[depth%64] = 1
	if depth == 0 {
		runtime.Gosched()
		return 0
	}
	return descend(depth-1) + ballast[depth%64]
}

//go:noinline
func (o *order) weigh(unit string, count int32) int {
	return o.amount * (len(o.name) + int(unit[len(unit)-1])) * int(count)
}

func main() {
	results := make(chan int)
	for i := 0; i < 8; i++ {
		go func() { results <- descend(99) }()
	}
	for i := 0; i < 8; i++ {
		fmt.Println(<-results)
	}
	fmt.Println((&order{"pears", 2}).weigh("kg", -3))
}
