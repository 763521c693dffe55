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

type bandwidthFlags struct {
	host                   bandwidth.HostOptions
	device                 bandwidth.DeviceOptions
	only, hostSize         string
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
	flags, types := cmd.Flags(), strings.Join(slices.Sorted(maps.Keys(bandwidth.TypeBytes)), ", ")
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
	flags.StringSliceVar(&f.types, "types", nil, "device: `TYPES` of element: "+types+" (default f32)")
	cmd.MarkFlagsMutuallyExclusive("sizes", "elements")

	cmd.RunE = func(*cobra.Command, []string) error {
		if err := errors.Join(f.check(), f.readPayloads(types)); err != nil {
			return errors.New(strings.ReplaceAll(err.Error(), "\n", "; "))
		}
		f.device.Required = f.only == "device" || slices.ContainsFunc([]string{"cards", "modes", "streams", "sizes", "elements", "types"}, flags.Changed)
		if f.device.Required && f.only == "host" {
			return errors.New("--only host cannot go with the flags of a device")
		}
		report := bandwidth.NewReport()
		if f.only != "host" { // first, so that a missing card is told at once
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
	return cmd
}

func (f *bandwidthFlags) check() (err error) {
	const most = 1024
	f.device.Repeats = f.host.Repeats
	for flag, values := range map[string][]int{"repeats": {f.host.Repeats}, "threads": f.host.Threads, "cards": {f.device.Cards}, "streams": {f.device.Streams}} {
		if slices.ContainsFunc(values, func(n int) bool { return n < 1 || n > most }) {
			return fmt.Errorf("--%s must be from 1 to %d", flag, most)
		}
	}
	switch {
	case f.only != "" && f.only != "host" && f.only != "device":
		return fmt.Errorf("--only is host or device, not %q", f.only)
	case len(f.device.Modes) == 0, slices.ContainsFunc(f.device.Modes, func(m string) bool { return !slices.Contains(bandwidth.Modes, m) }):
		return errors.New("--modes are " + strings.Join(bandwidth.Modes, ", "))
	case f.hostSize != "":
		f.host.Bytes, err = text.ParseSize(f.hostSize)
	}
	return err
}

func (f *bandwidthFlags) readPayloads(known string) error {
	amounts, types := f.sizes, f.types
	if f.elements != nil {
		amounts = f.elements
	}
	if len(types) == 0 {
		types = []string{map[bool]string{true: "f32"}[f.elements != nil]}
	}
	for _, amount := range amounts {
		n, err := text.ParseSize(amount)
		if err != nil {
			return err
		}
		for _, name := range types {
			p, width := bandwidth.Payload{Bytes: n, Type: name}, bandwidth.TypeBytes[name]
			if width == 0 && (name != "" || f.elements != nil) {
				return fmt.Errorf("there is no type %q: use %s", name, known)
			}
			if f.elements != nil {
				p.Bytes = n * width
			}
			if width > 0 {
				p.Elements = p.Bytes / width
			}
			f.device.Payloads = append(f.device.Payloads, p)
		}
	}
	if f.device.Payloads == nil {
		return errors.New("there is no size to copy")
	}
	return nil
}
