// Goroutines allocate in C and free on other threads, while the collector moves their stacks.
package main

/*
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print(unsigned number) { printf("%u\n", number); }
*/
import "C"

import (
	"runtime"
	"sync"
	"unsafe"
)

const producers, rounds = 8, 1500

// The depth makes the goroutine's stack grow, so that the collector has one to shrink.
func copyAtDepth(text string, depth int) *C.char {
	if depth > 0 {
		return copyAtDepth(text, depth-1)
	}
	original := C.CString(text)
	defer C.free(unsafe.Pointer(original))
	return (*C.char)(C.realloc(unsafe.Pointer(C.strdup(original)), C.size_t(2*len(text)+1)))
}

// Go turns the SIGSEGV into a panic, provided that its own handler gets the signal.
func nilIsCaught(pointer *int) (caught bool) {
	defer func() { caught = recover() != nil }()
	return *pointer < 0
}

func produce(number int, texts chan<- *C.char, done *sync.WaitGroup) {
	defer done.Done()
	// Never unlocked, so the thread ends with the goroutine.
	runtime.LockOSThread()
	var text []byte
	for round := 0; round < rounds; round++ {
		text = append(text[:round%397], byte('a'+(number+round)%26))
		texts <- copyAtDepth(string(text), round%200)
		if round%250 == 0 {
			runtime.GC()
			if !nilIsCaught(nil) {
				C.abort()
			}
		}
	}
}

func main() {
	texts := make(chan *C.char, 256)
	var done sync.WaitGroup
	done.Add(producers)
	for number := 0; number < producers; number++ {
		go produce(number, texts, &done)
	}
	go func() {
		done.Wait()
		close(texts)
	}()
	var sum uint32
	for text := range texts {
		for position, letter := range C.GoString(text) {
			sum += uint32(position) * uint32(letter)
		}
		C.free(unsafe.Pointer(text))
	}
	C.print(C.uint(sum))
	// Go's own way out would skip the C library's exit handlers, and with them the statistics.
	C.exit(0)
}
