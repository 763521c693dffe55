//go:build linux && cgo && !nonvml

package gpu

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/system/nvmllink"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// library is scope's own handle: the package-level one is the host's. It is
// never shut down, since a call that hung may still be inside it.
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

// explain has its own words: go-nvml's come through a variable that the host's
// Init and Shutdown rewrite.
func explain(code nvml.Return) string {
	switch code {
	case nvml.ERROR_NOT_SUPPORTED:
		return "not supported"
	case nvml.ERROR_NO_PERMISSION:
		return "no permission"
	case nvml.ERROR_DRIVER_NOT_LOADED:
		return "the driver is not loaded"
	case nvml.ERROR_FUNCTION_NOT_FOUND:
		return "the driver is too old"
	case nvml.ERROR_GPU_IS_LOST:
		return "the card is lost"
	case nvml.ERROR_LIB_RM_VERSION_MISMATCH:
		return "the library and the driver differ in version"
	default:
		return fmt.Sprintf("NVML error %d", int(code))
	}
}

func (s *Set) openNVML(opts Options) (devices []Device, err error) {
	lib, err := library()
	if err != nil {
		return nil, err
	}
	count, code := lib.DeviceGetCount()
	if code != nvml.SUCCESS {
		return nil, errors.New("NVML cannot list cards: " + explain(code))
	}
	driver, _ := lib.SystemGetDriverVersion()
	s.listed = count
	// Each card is described apart, so that one that hangs costs only itself.
	found, codes := make([][]Device, count), make([]nvml.Return, count)
	done, answered := make([]<-chan struct{}, count), make(chan struct{}, count)
	for i := range count {
		done[i] = guard.Go("", func(string) { codes[i] = nvml.ERROR_UNKNOWN }, func() {
			defer func() { answered <- struct{}{} }()
			found[i], codes[i] = openCard(lib, profile.Device{Index: i, Driver: text.Clip(driver, 64)}, opts)
		})
	}
	if count > 0 {
		<-answered
	}
	guard.Wait(cardPatience, done...)
	for i := range count {
		why := "it does not answer"
		select {
		case <-done[i]:
			if why = explain(codes[i]); codes[i] == nvml.SUCCESS {
				devices = append(devices, found[i]...)
				s.closers = append(s.closers, found[i][0].(*nvmlDevice).gpm.free)
				continue
			}
		default:
		}
		s.Notes = append(s.Notes, fmt.Sprintf("GPU %d is not measured: %s", i, why))
	}
	if len(devices) == 0 {
		return nil, errNoCards
	}
	return devices, nil
}

// cardPatience is how long after the first card the others may take to answer.
const cardPatience = 3 * time.Second

// openCard returns a card, then its MIG instances.
func openCard(lib nvml.Interface, info profile.Device, opts Options) ([]Device, nvml.Return) {
	handle, code := lib.DeviceGetHandleByIndex(info.Index)
	if code != nvml.SUCCESS {
		return nil, code
	}
	card, code := newNVMLDevice(lib, handle, info, opts)
	if code != nvml.SUCCESS {
		return nil, code
	}
	card.describeCard()
	return append([]Device{card}, card.instances(opts)...), nvml.SUCCESS
}

func newNVMLDevice(lib nvml.Interface, handle nvml.Device, info profile.Device, opts Options) (*nvmlDevice, nvml.Return) {
	uuid, code := handle.GetUUID()
	if code != nvml.SUCCESS {
		return nil, code
	}
	name, _ := handle.GetName()
	info.UUID, info.Name, info.Backend = text.Clip(uuid, 128), text.Clip(name, 128), "nvml"
	d := &nvmlDevice{lib: lib, handle: handle, info: info, owns: opts.Owns}
	// The first version counts the driver's reserve as used. Mixing the two
	// would show that as a jump, so the choice is made once.
	var total uint64
	if m, code := handle.GetMemoryInfo_v2(); code == nvml.SUCCESS {
		d.memoryV2, total = true, m.Total
	} else if m, code := handle.GetMemoryInfo(); code == nvml.SUCCESS {
		total = m.Total
	}
	if total > 0 {
		d.info.MemoryTotalBytes = ptr(int64(total))
	}
	return d, nvml.SUCCESS
}

func (d *nvmlDevice) describeCard() {
	if mw, code := d.handle.GetEnforcedPowerLimit(); code == nvml.SUCCESS && mw > 0 {
		d.info.PowerLimitW = ptr(float64(mw) / 1e3)
	}
	mhz, clockCode := d.handle.GetMaxClockInfo(nvml.CLOCK_MEM)
	if bits, code := d.handle.GetMemoryBusWidth(); code == nvml.SUCCESS && clockCode == nvml.SUCCESS && bits > 0 && mhz > 0 {
		d.info.BandwidthBytesPerS = ptr(2 * float64(mhz) * 1e6 * float64(bits) / 8)
	}
	if lanes, code := d.handle.GetMaxPcieLinkWidth(); code == nvml.SUCCESS && lanes > 0 {
		d.info.PCIeLanes = ptr(int64(lanes))
	}
}

// instances returns the card's MIG instances. Their slots can have gaps.
func (d *nvmlDevice) instances(opts Options) (devices []Device) {
	if mode, _, code := d.handle.GetMigMode(); code != nvml.SUCCESS || mode != nvml.DEVICE_MIG_ENABLE {
		return nil
	}
	slots, _ := d.handle.GetMaxMigDeviceCount()
	for i := range slots {
		if handle, code := d.handle.GetMigDeviceHandleByIndex(i); code == nvml.SUCCESS {
			info := profile.Device{Index: d.info.Index, Driver: d.info.Driver, Parent: d.info.UUID}
			if instance, code := newNVMLDevice(d.lib, handle, info, opts); code == nvml.SUCCESS {
				devices = append(devices, instance)
			}
		}
	}
	return devices
}
