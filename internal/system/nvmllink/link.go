//go:build linux && cgo && !nonvml

package nvmllink

// #cgo LDFLAGS: -ldl
// int scope_is_static(void);
import "C"

// Static reports whether the program was linked statically. Loading a library
// there brings in a second C library, which crashes if it is another version.
func Static() bool { return C.scope_is_static() != 0 }
