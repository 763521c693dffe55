package bandwidth

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/scope/scope/internal/text"
)

// A card holds what one worker copies with. Only that worker's thread may use it.
type card struct {
	driver  *cuda
	ordinal int

	// address is where the card's own buffer is.
	address  uint64
	pinned   unsafe.Pointer
	pageable []byte
	streams  []uintptr

	// undo holds the calls that give back what was taken, in the order of taking.
	undo []func() int32
}

// open allocates and touches all the memory, so that none of that is timed. The
// card must be closed even if it fails.
func (c *card) open(driver *cuda, ordinal int, size int64, streams int) error {
	c.driver = driver
	c.ordinal = ordinal
	if err := c.bind(); err != nil {
		return err
	}
	if err := c.allocate(size); err != nil {
		return err
	}
	for range streams {
		const nonBlocking = 1
		var stream uintptr
		if err := c.check("making a stream", driver.newStream(&stream, nonBlocking)); err != nil {
			return err
		}
		c.streams = append(c.streams, stream)
		c.onClose(func() int32 { return driver.endStream(stream) })
	}
	return nil
}

// bind makes the card's context that of the calling thread.
func (c *card) bind() error {
	var device int32
	if err := c.check("finding the device", c.driver.device(&device, int32(c.ordinal))); err != nil {
		return err
	}
	var context uintptr
	if err := c.check("taking the context", c.driver.retain(&context, device)); err != nil {
		return err
	}
	// The context is released and never reset, since the process may share it.
	c.onClose(func() int32 { return c.driver.release(device) })
	return c.check("binding the context", c.driver.setCurrent(context))
}

func (c *card) allocate(size int64) error {
	if err := c.check("allocating "+text.Bytes(size), c.driver.alloc(&c.address, uint64(size))); err != nil {
		return err
	}
	c.onClose(func() int32 { return c.driver.free(c.address) })
	if err := c.check("pinning "+text.Bytes(size), c.driver.allocHost(&c.pinned, uint64(size), 0)); err != nil {
		return err
	}
	c.onClose(func() int32 { return c.driver.freeHost(c.pinned) })

	c.pageable = slices.Repeat([]byte{1}, int(size))
	copy(unsafe.Slice((*byte)(c.pinned), size), c.pageable)
	return nil
}

func (c *card) check(what string, code int32) error {
	if code == 0 {
		return nil // This spares a timed copy the formatting below.
	}
	return c.driver.check(fmt.Sprintf("%s on card %d", what, c.ordinal), code)
}

func (c *card) onClose(undo func() int32) { c.undo = append(c.undo, undo) }

// close gives everything back, and returns the first error.
func (c *card) close() error {
	var first error
	for _, undo := range slices.Backward(c.undo) {
		first = cmp.Or(first, c.check("freeing", undo()))
	}
	return first
}

// copy returns once the card has finished. Even a plain copy can return before that.
func (c *card) copy(direction, mode string, size uint64) error {
	var code int32
	switch mode {
	case pageable:
		code = c.copyWhole(direction, unsafe.Pointer(&c.pageable[0]), size)
	case pinned:
		code = c.copyWhole(direction, c.pinned, size)
	case pipelined:
		code = c.copyInChunks(direction, size)
	}
	waitCode := c.driver.synchronize()
	return c.check("copying", cmp.Or(code, waitCode))
}

func (c *card) copyWhole(direction string, host unsafe.Pointer, size uint64) int32 {
	if direction == hostToDevice {
		return c.driver.toDevice(c.address, host, size)
	}
	return c.driver.toHost(host, c.address, size)
}

// copyInChunks starts one chunk on each stream.
func (c *card) copyInChunks(direction string, size uint64) int32 {
	for i, stream := range c.streams {
		offset, length := part(size, i, len(c.streams))
		host := unsafe.Add(c.pinned, offset)
		var code int32
		if direction == hostToDevice {
			code = c.driver.toDeviceAsync(c.address+offset, host, length, stream)
		} else {
			code = c.driver.toHostAsync(host, c.address+offset, length, stream)
		}
		if code != 0 {
			return code
		}
	}
	return 0
}
