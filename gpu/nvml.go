//go:build linux && cgo && !nonvml

package gpu

import (
	"errors"
	"sync"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/system/nvmllink"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// cardPatience is how long after the first card the others may take to answer.
const cardPatience = 3 * time.Second

// library returns scope's own handle on NVML. The package-level one belongs to
// the host program. Ours is never shut down, since a call that hung may still
// be inside it.
var library = sync.OnceValues(func() (nvml.Interface, error) {
	if nvmllink.Static() {
		return nil, errors.New("a static binary cannot load NVML safely")
	}
	lib := nvml.New()
	switch code := lib.Init(); code {
	case nvml.SUCCESS:
		return lib, nil
	case nvml.ERROR_LIBRARY_NOT_FOUND:
		return nil, errors.New("NVML is not installed")
	default:
		return nil, errors.New("NVML did not start: " + explain(code))
	}
})

// An opening is the attempt to open one card. Its goroutine owns the other
// fields until done is closed.
type opening struct {
	done <-chan struct{}
	card *nvmlDevice
	// instances are the card's MIG instances.
	instances []Device
	code      nvml.Return
}

func (s *Set) openNVML(opts Options) ([]Device, error) {
	lib, err := library()
	if err != nil {
		return nil, err
	}
	count, code := lib.DeviceGetCount()
	if code != nvml.SUCCESS {
		return nil, errors.New("NVML cannot list cards: " + explain(code))
	}
	s.nvidiaCount = count

	var devices []Device
	for i, o := range openCards(lib, count, opts) {
		select {
		case <-o.done:
		default:
			s.note("GPU %d is not measured: it does not answer", i)
			continue
		}
		if o.code != nvml.SUCCESS {
			s.note("GPU %d is not measured: %s", i, explain(o.code))
			continue
		}
		devices = append(devices, o.card)
		devices = append(devices, o.instances...)
		s.closers = append(s.closers, o.card.gpm.free)
	}
	if len(devices) == 0 {
		return nil, errNoCards
	}
	return devices, nil
}

// openCards opens each card on a goroutine of its own, so that one that hangs
// costs only itself. Some openings may still be under way when it returns.
func openCards(lib nvml.Interface, count int, opts Options) []*opening {
	if count == 0 {
		return nil
	}
	driver, _ := lib.SystemGetDriverVersion() // It is only for show.
	answered := make(chan struct{}, count)
	var openings []*opening
	var allDone []<-chan struct{}
	for i := range count {
		o := &opening{}
		onPanic := func(string) { o.code = nvml.ERROR_UNKNOWN }
		o.done = guard.Go("opening a card", onPanic, func() {
			defer func() { answered <- struct{}{} }()
			o.open(lib, profile.Device{Index: i, Driver: text.Clip(driver, maxText)}, opts)
		})
		openings = append(openings, o)
		allDone = append(allDone, o.done)
	}
	// A driver that is not kept loaded can take long to wake, so the first
	// card has no deadline.
	<-answered
	guard.Wait(cardPatience, allDone...)
	return openings
}

func (o *opening) open(lib nvml.Interface, info profile.Device, opts Options) {
	handle, code := lib.DeviceGetHandleByIndex(info.Index)
	if code != nvml.SUCCESS {
		o.code = code
		return
	}
	o.card, o.code = newNVMLDevice(lib, handle, info, opts)
	if o.code == nvml.SUCCESS {
		o.card.describeCard()
		o.instances = o.card.instances(opts)
	}
}

// newNVMLDevice describes what a card and a MIG instance both have.
func newNVMLDevice(lib nvml.Interface, handle nvml.Device, info profile.Device, opts Options) (*nvmlDevice, nvml.Return) {
	uuid, code := handle.GetUUID()
	if code != nvml.SUCCESS {
		return nil, code
	}
	name, _ := handle.GetName() // A card is of use without one.
	info.UUID = text.Clip(uuid, maxText)
	info.Name = text.Clip(name, maxText)
	info.Backend = "nvml"
	d := &nvmlDevice{lib: lib, handle: handle, info: info, owns: opts.Owns}
	d.describeMemory()
	return d, nvml.SUCCESS
}

// describeMemory finds the memory's size, and picks the call that will read it.
// The first version of the call counts the driver's reserve as used, and the
// second does not. Mixing them would show as a jump, so the choice is made once.
func (d *nvmlDevice) describeMemory() {
	d.info.Integrated = isOneOf(d.info.Name, integratedChips)
	if m, code := d.handle.GetMemoryInfo_v2(); code == nvml.SUCCESS && m.Total > 0 {
		d.hasMemoryV2 = true
		d.info.MemoryTotalBytes = ptr(int64(m.Total))
		if m.Reserved < m.Total {
			d.info.MemoryReservedBytes = ptr(int64(m.Reserved))
		}
		return
	}
	switch m, code := d.handle.GetMemoryInfo(); {
	case code == nvml.SUCCESS && m.Total > 0:
		d.info.MemoryTotalBytes = ptr(int64(m.Total))
	case code == nvml.SUCCESS || code == nvml.ERROR_NOT_SUPPORTED:
		d.info.Integrated = true // It has no memory of its own.
	}
}

// describeCard adds the facts that only a whole card has. Each is optional.
func (d *nvmlDevice) describeCard() {
	if milliwatts, code := d.handle.GetEnforcedPowerLimit(); code == nvml.SUCCESS && milliwatts > 0 {
		d.info.PowerLimitW = ptr(float64(milliwatts) / 1e3)
	}
	mhz, clockCode := d.handle.GetMaxClockInfo(nvml.CLOCK_MEM)
	bits, busCode := d.handle.GetMemoryBusWidth()
	if clockCode == nvml.SUCCESS && busCode == nvml.SUCCESS && mhz > 0 && bits > 0 {
		// Memory moves data twice in each cycle of its clock.
		d.info.BandwidthBytesPerS = ptr(2 * float64(mhz) * 1e6 * float64(bits) / 8)
	}
	d.usesPCIe = d.isInSlot()
	if lanes, code := d.handle.GetMaxPcieLinkWidth(); d.usesPCIe && code == nvml.SUCCESS && lanes > 0 {
		d.info.PCIeLanes = ptr(int64(lanes))
	}
	d.info.InUse = d.isInUse()
}

// isInSlot reports whether the card's data travels over PCIe. The others still
// answer questions about their link, with a placeholder of one lane.
func (d *nvmlDevice) isInSlot() bool {
	if d.info.Integrated || isOneOf(d.info.Name, superchips) {
		return false
	}
	if bus, code := d.handle.GetBusType(); code == nvml.SUCCESS && bus == nvml.BUS_TYPE_FPCI {
		return false
	}
	// C2C is NVLink from chip to chip, between the CPU and the GPU.
	c2c, code := d.handle.GetC2cModeInfoV().V1()
	return code != nvml.SUCCESS || c2c.IsC2cEnabled == 0
}

// isInUse reports whether the card drives a display, draws, or is at work.
func (d *nvmlDevice) isInUse() bool {
	if state, code := d.handle.GetDisplayActive(); code == nvml.SUCCESS && state == nvml.FEATURE_ENABLED {
		return true
	}
	if drawing, code := d.handle.GetGraphicsRunningProcesses(); code == nvml.SUCCESS && len(drawing) > 0 {
		return true
	}
	rates, code := d.handle.GetUtilizationRates()
	return code == nvml.SUCCESS && rates.Gpu > 0
}

// instances returns the card's MIG instances.
func (d *nvmlDevice) instances(opts Options) []Device {
	mode, _, code := d.handle.GetMigMode()
	if code != nvml.SUCCESS || mode != nvml.DEVICE_MIG_ENABLE {
		return nil
	}
	var devices []Device
	slots, _ := d.handle.GetMaxMigDeviceCount() // It is 0 on failure.
	for i := range slots {
		handle, code := d.handle.GetMigDeviceHandleByIndex(i)
		if code != nvml.SUCCESS {
			continue // Slots can be empty.
		}
		info := profile.Device{Index: d.info.Index, Driver: d.info.Driver, Parent: d.info.UUID}
		if instance, code := newNVMLDevice(d.lib, handle, info, opts); code == nvml.SUCCESS {
			devices = append(devices, instance)
		}
	}
	return devices
}
