// Built with shapes.go, this adds calls into C and back.
package main

/*
#cgo CFLAGS: -O2 -fno-omit-frame-pointer
void back(void);
__attribute__((noinline)) static void spin(void) { for (volatile int i = 0; i < 100000; i++); }
__attribute__((noinline)) static void in_c(void) { back(); spin(); __asm__(""); }
*/
import "C"

//export back
func back() { inner() }

//go:noinline
func callC() { C.in_c(); sink++ }

func init() { foreign = callC }
