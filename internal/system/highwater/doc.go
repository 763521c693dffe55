// Package highwater turns the kernel's mark of a process's most resident
// memory into the peak of each interval between two readings.
package highwater
