package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/scope/scope/internal/cli/bandwidth"
	"github.com/scope/scope/internal/text"
)

// maxBandwidthCount bounds the numbers of repeats, threads, cards and streams.
const maxBandwidthCount = 1024

// deviceFlags are the flags that make sense only with a card.
var deviceFlags = []string{"cards", "modes", "streams", "sizes", "elements", "types"}

// bandwidthFlags holds the flags of "scope bandwidth". Those that need parsing
// are kept as text, and then go into the options.
type bandwidthFlags struct {
	host   bandwidth.HostOptions
	device bandwidth.DeviceOptions

	only                   string
	hostSize               string
	sizes, elements, types []string
	asJSON                 bool
}

func bandwidthCommand() *cobra.Command {
	var f bandwidthFlags
	cmd := &cobra.Command{
		Use:   "bandwidth",
		Short: "Measure the speed of host memory, and of copies to and from NVIDIA cards",
		Example: `  scope bandwidth
  scope bandwidth --only host --threads 1,8 --json
  scope bandwidth --only device --cards 2 --elements 1e6,1e8 --types f16,f32`,
		Args: arguments(0, 0),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.only, "only", "", "measure just the `host` or the device")
	flags.IntVar(&f.host.Repeats, "repeats", 5, "how often to time each")
	flags.BoolVar(&f.asJSON, "json", false, "write JSON")
	flags.IntSliceVar(&f.host.Threads, "threads", nil, "host: numbers of threads (default 1, 2, 4, … up to the cores)")
	flags.StringVar(&f.hostSize, "host-size", "", "host: the `SIZE` to go through (default 1GiB, or 8 times the caches)")
	flags.IntVar(&f.device.Cards, "cards", 1, "device: split each copy across this many of the cards in CUDA_VISIBLE_DEVICES")
	flags.StringSliceVar(&f.device.Modes, "modes", bandwidth.Modes, "device: kinds of copy")
	flags.IntVar(&f.device.Streams, "streams", 4, "device: streams of a pipelined copy")
	flags.StringSliceVar(&f.sizes, "sizes", []string{"1MiB", "16MiB", "256MiB"}, "device: `SIZES` to copy")
	flags.StringSliceVar(&f.elements, "elements", nil, "device: `COUNTS` of elements, in place of sizes")
	flags.StringSliceVar(&f.types, "types", nil, "device: `TYPES` of element: "+elementTypes()+" (default f32)")
	cmd.MarkFlagsMutuallyExclusive("sizes", "elements")

	cmd.RunE = func(*cobra.Command, []string) error {
		f.device.Required = f.only == "device" || slices.ContainsFunc(deviceFlags, flags.Changed)
		if err := f.check(); err != nil {
			return err
		}
		if err := f.parse(); err != nil {
			return err
		}
		return f.run()
	}
	return cmd
}

func elementTypes() string { return strings.Join(slices.Sorted(maps.Keys(bandwidth.TypeBytes)), ", ") }

func (f *bandwidthFlags) check() error {
	counts := []struct {
		flag   string
		values []int
	}{
		{"repeats", []int{f.host.Repeats}},
		{"threads", f.host.Threads},
		{"cards", []int{f.device.Cards}},
		{"streams", []int{f.device.Streams}},
	}
	for _, c := range counts {
		if slices.ContainsFunc(c.values, func(n int) bool { return n < 1 || n > maxBandwidthCount }) {
			return fmt.Errorf("--%s must be from 1 to %d", c.flag, maxBandwidthCount)
		}
	}
	isUnknownMode := func(mode string) bool { return !slices.Contains(bandwidth.Modes, mode) }
	switch {
	case f.only != "" && f.only != "host" && f.only != "device":
		return fmt.Errorf("--only is host or device, not %q", f.only)
	case f.only == "host" && f.device.Required:
		return errors.New("--only host cannot go with the flags of a device")
	case len(f.device.Modes) == 0 || slices.ContainsFunc(f.device.Modes, isUnknownMode):
		return errors.New("--modes are " + strings.Join(bandwidth.Modes, ", "))
	}
	return nil
}

// parse fills in the options that are given as text.
func (f *bandwidthFlags) parse() error {
	f.device.Repeats = f.host.Repeats
	if f.hostSize != "" {
		size, err := text.ParseSize(f.hostSize)
		if err != nil {
			return err
		}
		f.host.Bytes = size
	}

	amounts := f.sizes
	if f.elements != nil {
		amounts = f.elements
	}
	if len(amounts) == 0 {
		return errors.New("there is no size to copy")
	}
	for _, amount := range amounts {
		n, err := text.ParseSize(amount)
		if err != nil {
			return err
		}
		payloads, err := f.payloads(n)
		if err != nil {
			return err
		}
		f.device.Payloads = append(f.device.Payloads, payloads...)
	}
	return nil
}

// payloads returns one payload for each type. The amount counts elements if
// --elements was given, and bytes otherwise.
func (f *bandwidthFlags) payloads(amount int64) ([]bandwidth.Payload, error) {
	countsElements := f.elements != nil
	types := f.types
	if len(types) == 0 {
		if !countsElements {
			return []bandwidth.Payload{{Bytes: amount}}, nil
		}
		types = []string{"f32"}
	}
	var payloads []bandwidth.Payload
	for _, name := range types {
		width, known := bandwidth.TypeBytes[name]
		if !known {
			return nil, fmt.Errorf("there is no type %q: use %s", name, elementTypes())
		}
		bytes := amount
		if countsElements {
			bytes *= width
		}
		payloads = append(payloads, bandwidth.Payload{Bytes: bytes, Type: name, Elements: bytes / width})
	}
	return payloads, nil
}

func (f *bandwidthFlags) run() error {
	report := bandwidth.NewReport()
	// The cards come first, so that a missing one is told at once.
	if f.only != "host" {
		if err := report.MeasureDevices(f.device); err != nil {
			return err
		}
	}
	if f.only != "device" {
		if err := report.MeasureHost(f.host); err != nil {
			return err
		}
	}
	if f.asJSON {
		return emitJSON("", report)
	}
	return emitText("", report.Summary().String()+"\n")
}
