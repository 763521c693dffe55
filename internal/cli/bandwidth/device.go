package bandwidth

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/scope/scope/internal/text"
)

// Modes are where the host's side of a copy lies. A pipelined copy is from
// pinned memory, in a chunk for each of several streams.
var Modes = []string{"pageable", "pinned", "pipelined"}

// TypeBytes is the size of each type of element.
var TypeBytes = map[string]int64{"i8": 1, "u8": 1, "f8": 1, "f16": 2, "bf16": 2, "f32": 4, "i32": 4, "f64": 8, "i64": 8}

// A Payload is what to copy. It may be given as elements of a type.
type Payload struct {
	Bytes    int64  `json:"bytes"`
	Type     string `json:"type,omitempty"`
	Elements int64  `json:"elements,omitzero"`
}

// DeviceOptions say what to measure.
type DeviceOptions struct {
	Payloads []Payload
	Modes    []string
	// Cards is how many cards share each payload, and copy at once.
	Cards, Streams, Repeats int
	// Required makes it an error, and not a note, that there is no card.
	Required bool
}

// A CopyResult is the speed of one kind of copy, over all its cards.
type CopyResult struct {
	Direction string `json:"direction"`
	Mode      string `json:"mode"`
	Cards     int    `json:"cards"`
	Payload
	Speed
}

// A card holds what one worker copies with.
type card struct {
	*cuda
	address  uint64
	pinned   unsafe.Pointer
	pageable []byte
	streams  []uintptr
	undo     []func() int32
}

// MeasureDevices measures copies to and from the first cards that CUDA shows.
func (r *Report) MeasureDevices(o DeviceOptions) error {
	var count int32
	driver, err := loadCUDA()
	if err == nil {
		err = driver.check("counting cards", driver.deviceCount(&count))
	}
	if err == nil && int(count) < o.Cards {
		err = fmt.Errorf("%s asked for, and CUDA shows %d", text.Count(o.Cards, "card"), count)
	}
	if err != nil && !o.Required {
		r.Notes = append(r.Notes, "copies to a card are not measured: "+err.Error())
		return nil
	}
	if err != nil {
		return err
	}
	largest := slices.MaxFunc(o.Payloads, func(a, b Payload) int { return cmp.Compare(a.Bytes, b.Bytes) }).Bytes
	if free := freeBytes(); free > 0 && largest > free/2 { // once pageable, and once pinned
		return fmt.Errorf("copies of %s need twice that of host memory, and %s is free", text.Bytes(largest), text.Bytes(free))
	}
	c, cards := newCrew(o.Cards, false), make([]card, o.Cards)
	defer c.dismiss()
	if _, err = c.each(func(i int) error { return cards[i].open(driver, i, largest/int64(o.Cards)+1, o.Streams) }); err == nil {
		err = r.copies(c, cards, o)
	}
	_, closed := c.each(func(i int) error { return cards[i].close() })
	return cmp.Or(err, closed)
}

func (r *Report) copies(c crew, cards []card, o DeviceOptions) error {
	for _, direction := range []string{"host_to_device", "device_to_host"} {
		for _, mode := range o.Modes {
			for _, p := range o.Payloads {
				speed, err := c.measure(p.Bytes, o.Repeats, func(i int) error {
					_, size := share(uint64(p.Bytes), i, len(cards))
					return cards[i].copy(direction == "host_to_device", mode, size)
				})
				if err != nil {
					return err
				}
				r.Device = append(r.Device, CopyResult{direction, mode, len(cards), p, speed})
			}
		}
	}
	return nil
}

// share cuts size into n parts that add up to it, and returns part i.
func share(size uint64, i, n int) (offset, length uint64) {
	offset = size * uint64(i) / uint64(n)
	return offset, size*uint64(i+1)/uint64(n) - offset
}

// open allocates and touches all memory, so that none of that is timed.
func (c *card) open(driver *cuda, ordinal int, size int64, streams int) error {
	c.cuda = driver
	var device int32
	var context uintptr
	var err error
	step := func(what string, do, undo func() int32) {
		if err != nil {
			return
		}
		if err = c.check(fmt.Sprintf("%s on card %d", what, ordinal), do()); err == nil && undo != nil {
			c.undo = append(c.undo, undo)
		}
	}
	step("finding the device", func() int32 { return c.device(&device, int32(ordinal)) }, nil)
	step("taking the context", func() int32 { return c.retain(&context, device) }, func() int32 { return c.release(device) })
	step("binding the context", func() int32 { return c.setCurrent(context) }, nil)
	step("allocating "+text.Bytes(size), func() int32 { return c.alloc(&c.address, uint64(size)) }, func() int32 { return c.free(c.address) })
	step("pinning "+text.Bytes(size), func() int32 { return c.allocHost(&c.pinned, uint64(size), 0) }, func() int32 { return c.freeHost(c.pinned) })
	c.streams = make([]uintptr, streams)
	for i := range c.streams {
		const nonBlocking = 1
		step("making a stream", func() int32 { return c.newStream(&c.streams[i], nonBlocking) }, func() int32 { return c.endStream(c.streams[i]) })
	}
	if err == nil {
		c.pageable = slices.Repeat([]byte{1}, int(size))
		copy(unsafe.Slice((*byte)(c.pinned), size), c.pageable)
	}
	return err
}

// close never resets the context, which the process may share.
func (c *card) close() (err error) {
	for _, undo := range slices.Backward(c.undo) {
		err = cmp.Or(err, c.check("freeing", undo()))
	}
	return err
}

// copy returns once the card has finished: even a plain copy can return before that.
func (c *card) copy(toDevice bool, mode string, size uint64) error {
	host := c.pinned
	if mode == "pageable" {
		host = unsafe.Pointer(&c.pageable[0])
	}
	var code int32
	switch {
	case mode == "pipelined":
		for i := 0; i < len(c.streams) && code == 0; i++ {
			if at, n := share(size, i, len(c.streams)); toDevice {
				code = c.toDeviceAsync(c.address+at, unsafe.Add(host, at), n, c.streams[i])
			} else {
				code = c.toHostAsync(unsafe.Add(host, at), c.address+at, n, c.streams[i])
			}
		}
	case toDevice:
		code = c.toDevice(c.address, host, size)
	default:
		code = c.toHost(host, c.address, size)
	}
	return c.check("copying", cmp.Or(code, c.synchronize()))
}
