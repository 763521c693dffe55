//go:build !linux || !cgo || nonvml

package gpu

import "errors"

func (*Set) openNVML(Options) ([]Device, error) {
	return nil, errors.New("this build has no NVML (it needs Linux and cgo)")
}
