package bandwidth

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/scope/scope/internal/text"
)

// The modes say where the host's side of a copy lies.
const (
	// pageable is ordinary memory, which the driver copies by way of a buffer.
	pageable = "pageable"
	// pinned memory cannot be moved or swapped, so the card reads it directly.
	pinned = "pinned"
	// pipelined copies use pinned memory, in a chunk for each of several streams.
	pipelined = "pipelined"
)

// Modes lists the kinds of copy.
var Modes = []string{pageable, pinned, pipelined}

// The directions of a copy.
const (
	hostToDevice = "host_to_device"
	deviceToHost = "device_to_host"
)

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
	Cards int
	// Streams is how many chunks a pipelined copy has.
	Streams int
	Repeats int
	// Required makes the lack of a card an error. Otherwise it is a note.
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

// MeasureDevices measures copies to and from the first cards that CUDA shows.
func (r *Report) MeasureDevices(o DeviceOptions) error {
	driver, err := findCards(o.Cards)
	if err != nil {
		if o.Required {
			return err
		}
		r.note("copies to a card are not measured: %v", err)
		return nil
	}
	// The host holds each payload twice: once pageable, and once pinned.
	largest := slices.MaxFunc(o.Payloads, func(a, b Payload) int { return cmp.Compare(a.Bytes, b.Bytes) }).Bytes
	if free := freeBytes(); free > 0 && largest > free/2 {
		return fmt.Errorf("copies of %s need twice that of host memory, and %s is free", text.Bytes(largest), text.Bytes(free))
	}

	workers := newCrew(o.Cards, false)
	defer workers.dismiss()
	cards := make([]card, o.Cards)
	eachCard := largest/int64(o.Cards) + 1 // The extra byte is for a size that does not divide evenly.
	_, err = workers.each(func(i int) error { return cards[i].open(driver, i, eachCard, o.Streams) })
	if err == nil {
		err = r.measureCopies(workers, cards, o)
	}
	_, closeErr := workers.each(func(i int) error { return cards[i].close() })
	return cmp.Or(err, closeErr)
}

// findCards returns the driver, if it shows at least that many cards.
func findCards(wanted int) (*cuda, error) {
	driver, err := loadCUDA()
	if err != nil {
		return nil, err
	}
	var count int32
	if err := driver.check("counting cards", driver.deviceCount(&count)); err != nil {
		return nil, err
	}
	if int(count) < wanted {
		return nil, fmt.Errorf("%s asked for, and CUDA shows %d", text.Count(wanted, "card"), count)
	}
	return driver, nil
}

func (r *Report) measureCopies(workers crew, cards []card, o DeviceOptions) error {
	for _, direction := range []string{hostToDevice, deviceToHost} {
		for _, mode := range o.Modes {
			for _, p := range o.Payloads {
				speed, err := workers.measure(p.Bytes, o.Repeats, func(i int) error {
					_, size := part(uint64(p.Bytes), i, len(cards))
					return cards[i].copy(direction, mode, size)
				})
				if err != nil {
					return err
				}
				r.Device = append(r.Device, CopyResult{Direction: direction, Mode: mode, Cards: len(cards), Payload: p, Speed: speed})
			}
		}
	}
	return nil
}

// part cuts size into n parts that add up to it, and returns part i.
func part(size uint64, i, n int) (offset, length uint64) {
	offset = size * uint64(i) / uint64(n)
	end := size * uint64(i+1) / uint64(n)
	return offset, end - offset
}
