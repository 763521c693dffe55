//go:build !race

// Package raceflag tells whether the race detector is built in.
package raceflag

// On is true under the race detector.
const On = false
