//go:build linux && cgo && !nonvml

package gpu

import (
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// A query remembers how one kind of call has failed. Each is used by one lane only.
type query struct {
	// unsupported means that the device will never answer, so it is not asked again.
	unsupported bool
	// noted is the last failure that a note was given for.
	noted nvml.Return
}

// optional stands in place of a reading's name if its failure needs no note,
// because another call takes over or no figure is lost.
const optional = ""

// ask makes a call and reports whether it succeeded. If it did not, a note names
// what was being read and the error. The note leaves out the card's index, so
// that eight cards with the same fault make one note.
func (d *nvmlDevice) ask(r *Reading, q *query, what string, call func() nvml.Return) bool {
	if q.unsupported || d.lost.Load() {
		return false
	}
	switch code := call(); code {
	case nvml.SUCCESS:
		return true
	case nvml.ERROR_GPU_IS_LOST:
		// Several lanes may find this out at once. The first one tells.
		isFirst := d.lost.CompareAndSwap(false, true)
		if isFirst {
			r.note(fmt.Sprintf("GPU %d was lost during the run; its figures end there", d.info.Index))
		}
	case nvml.ERROR_NOT_SUPPORTED, nvml.ERROR_FUNCTION_NOT_FOUND:
		q.unsupported = true
		if what != optional {
			r.note(fmt.Sprintf("%s is not measured on %s: %s", what, d.info.Name, explain(code)))
		}
	default:
		// The fault may pass, so the call is made again next time.
		if what != optional && q.noted != code {
			q.noted = code
			d.noteFailure(r, what, code)
		}
	}
	return false
}

// noteFailure gives one note for a card that fails every call alike, in place
// of one for each reading.
func (d *nvmlDevice) noteFailure(r *Reading, what string, code nvml.Return) {
	if !d.failsEverything(code) {
		r.note(fmt.Sprintf("%s could not be read: %s", what, explain(code)))
		return
	}
	if before := d.notedFailure.Swap(int32(code)); before != int32(code) {
		r.note("every reading of a card failed for a time: " + explain(code))
	}
}

// failsEverything tries two quick calls that have nothing to do with each other.
func (d *nvmlDevice) failsEverything(code nvml.Return) bool {
	_, temperatureCode := d.handle.GetTemperature(nvml.TEMPERATURE_GPU)
	_, clockCode := d.handle.GetClockInfo(nvml.CLOCK_SM)
	return temperatureCode == code && clockCode == code
}

// explain puts an error code into words. It does not use go-nvml's words, which
// come through a variable that the host program's Init and Shutdown rewrite.
func explain(code nvml.Return) string {
	if words, ok := commonErrors[code]; ok {
		return words
	}
	if words, ok := rareErrors[code]; ok {
		return fmt.Sprintf("NVML error %d (%s)", int(code), words)
	}
	return fmt.Sprintf("NVML error %d", int(code))
}

var commonErrors = map[nvml.Return]string{
	nvml.ERROR_NOT_SUPPORTED:           "not supported",
	nvml.ERROR_NO_PERMISSION:           "no permission",
	nvml.ERROR_DRIVER_NOT_LOADED:       "the driver is not loaded",
	nvml.ERROR_FUNCTION_NOT_FOUND:      "the driver is too old",
	nvml.ERROR_GPU_IS_LOST:             "the card is lost",
	nvml.ERROR_LIB_RM_VERSION_MISMATCH: "the library and the driver differ in version",
}

// rareErrors are shown with their numbers, by which a user can look them up.
var rareErrors = map[nvml.Return]string{
	nvml.ERROR_UNINITIALIZED:             "the library was shut down",
	nvml.ERROR_INVALID_ARGUMENT:          "invalid argument",
	nvml.ERROR_NOT_FOUND:                 "not found",
	nvml.ERROR_INSUFFICIENT_POWER:        "a power cable is loose",
	nvml.ERROR_TIMEOUT:                   "timeout",
	nvml.ERROR_IRQ_ISSUE:                 "a fault with the card's interrupts",
	nvml.ERROR_RESET_REQUIRED:            "the card needs a reset",
	nvml.ERROR_OPERATING_SYSTEM:          "the system blocks access to the card",
	nvml.ERROR_IN_USE:                    "in use by another tool",
	nvml.ERROR_MEMORY:                    "out of memory",
	nvml.ERROR_NO_DATA:                   "no data",
	nvml.ERROR_ARGUMENT_VERSION_MISMATCH: "argument version mismatch",
	nvml.ERROR_NOT_READY:                 "not ready",
	nvml.ERROR_UNKNOWN:                   "a fault inside the driver",
}
