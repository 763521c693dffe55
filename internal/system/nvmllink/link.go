//go:build linux && cgo && !nonvml

package nvmllink

// #cgo LDFLAGS: -ldl
// int scope_is_static(void);
// int scope_supports_gpm(unsigned index, unsigned *supported);
import "C"

// Static reports whether the program was linked statically. Loading a library
// there brings in a second C library, which crashes if it is another version.
func Static() bool { return C.scope_is_static() != 0 }

// SupportsGPM asks whether the card at an index has a performance monitor. It
// also returns NVML's code. The library must have been initialised.
//
// go-nvml has this query too, but before v0.13.3 it sends a version number that
// the driver refuses. The later releases print compiler warnings in each user's
// first build, so scope cannot simply require one of them.
func SupportsGPM(index int) (supported bool, code int) {
	var answer C.uint
	result := C.scope_supports_gpm(C.uint(index), &answer)
	return answer != 0, int(result)
}
