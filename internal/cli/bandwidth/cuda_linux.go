//go:build amd64 || arm64

package bandwidth

import (
	"errors"
	"fmt"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

func goString(p *byte) string { return unix.BytePtrToString(p) }

// loadCUDA loads and starts the driver. It needs no CUDA toolkit.
func loadCUDA() (*cuda, error) {
	library, err := purego.Dlopen("libcuda.so.1", purego.RTLD_NOW)
	if err != nil {
		return nil, errors.New("NVIDIA's driver (libcuda.so.1) cannot be loaded")
	}
	c := &cuda{}
	// The names without _v2 are older functions, which take 32-bit sizes.
	functions := map[string]any{
		"cuInit":                       &c.init,
		"cuGetErrorName":               &c.errorName,
		"cuDeviceGetCount":             &c.deviceCount,
		"cuDeviceGet":                  &c.device,
		"cuDevicePrimaryCtxRetain":     &c.retain,
		"cuDevicePrimaryCtxRelease_v2": &c.release,
		"cuCtxSetCurrent":              &c.setCurrent,
		"cuCtxSynchronize":             &c.synchronize,
		"cuMemAlloc_v2":                &c.alloc,
		"cuMemFree_v2":                 &c.free,
		"cuMemHostAlloc":               &c.allocHost,
		"cuMemFreeHost":                &c.freeHost,
		"cuMemcpyHtoD_v2":              &c.toDevice,
		"cuMemcpyDtoH_v2":              &c.toHost,
		"cuMemcpyHtoDAsync_v2":         &c.toDeviceAsync,
		"cuMemcpyDtoHAsync_v2":         &c.toHostAsync,
		"cuStreamCreate":               &c.newStream,
		"cuStreamDestroy_v2":           &c.endStream,
	}
	for name, function := range functions {
		address, err := purego.Dlsym(library, name)
		if err != nil {
			return nil, fmt.Errorf("the driver has no %s: it is older than CUDA 11", name)
		}
		purego.RegisterFunc(function, address)
	}
	return c, c.check("starting the driver", c.init(0))
}
