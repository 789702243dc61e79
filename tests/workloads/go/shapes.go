// shapes WHAT: spends a third of a second on stacks of one kind.
package main

import (
	"os"
	"runtime"
	"sort"
	"syscall"
	"time"
)

var sink uint64
var kept [][]*int

func step(i int) uint64 { return sink*31 + uint64(i)/(sink|1) }

//go:noinline
func leaf() {
	for i := 0; i < 100000; i++ {
		sink = step(i)
	}
}

//go:noinline
func inner() { leaf(); sink++ }

//go:noinline
func outer() { inner(); sink++ }

//go:noinline
func askCallers() {
	var room [16]uintptr
	for i := 0; i < 100; i++ {
		sink += uint64(runtime.Callers(0, room[:]))
	}
}

//go:noinline
func yield() {
	for i := 0; i < 1000; i++ {
		runtime.Gosched()
	}
}

// An ordinary mix: a library, closures, the allocator and the collector.
//
//go:noinline
func mixed() {
	rows := make([]*int, 20000)
	for i := range rows {
		value := i * 7919 % 10007
		rows[i] = &value
	}
	sort.Slice(rows, func(a, b int) bool { return *rows[a] < *rows[b] })
	kept = append(kept[len(kept)/16:], rows)
}

var foreign func()

func used() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano())
}

func main() {
	for used() < time.Second/3 {
		switch os.Args[1] {
		case "plain":
			outer()
		case "system":
			askCallers()
		case "yield":
			yield()
		case "mixed":
			mixed()
		default:
			foreign()
		}
	}
}
