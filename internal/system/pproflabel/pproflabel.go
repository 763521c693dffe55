// Package pproflabel marks goroutines with the phase that they are in, so that
// a CPU profile can be cut by phase.
package pproflabel

// Key is the pprof label that holds a sample's group.
const Key = "phase"
