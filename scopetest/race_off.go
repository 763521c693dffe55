//go:build !race

package scopetest

// raceDetector reports whether the race detector is built in.
const raceDetector = false
