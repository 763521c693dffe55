package bandwidth

import (
	"fmt"
	"unsafe"
)

// cuda is the part of the driver's API that copies need. Each function returns
// CUDA's code, which is 0 for success.
type cuda struct {
	init        func(flags uint32) int32
	errorName   func(code int32, name **byte) int32
	deviceCount func(count *int32) int32
	device      func(device *int32, ordinal int32) int32
	retain      func(context *uintptr, device int32) int32
	release     func(device int32) int32
	setCurrent  func(context uintptr) int32
	synchronize func() int32

	alloc     func(address *uint64, size uint64) int32
	free      func(address uint64) int32
	allocHost func(p *unsafe.Pointer, size uint64, flags uint32) int32
	freeHost  func(p unsafe.Pointer) int32

	toDevice      func(to uint64, from unsafe.Pointer, size uint64) int32
	toHost        func(to unsafe.Pointer, from, size uint64) int32
	toDeviceAsync func(to uint64, from unsafe.Pointer, size uint64, stream uintptr) int32
	toHostAsync   func(to unsafe.Pointer, from, size uint64, stream uintptr) int32
	newStream     func(stream *uintptr, flags uint32) int32
	endStream     func(stream uintptr) int32
}

// check turns the result of a call into an error that says what was being done.
func (c *cuda) check(what string, code int32) error {
	if code == 0 {
		return nil
	}
	var name *byte
	c.errorName(code, &name) // It leaves the name nil for a code that it does not know.
	return fmt.Errorf("%s: CUDA error %d %s", what, code, goString(name))
}
