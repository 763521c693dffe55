// Package cgroupv2 tests scope on a real kernel with cgroup v2.
//
// The tests set limits, turn swap on and reserve huge pages, so they run only in
// the virtual machine that .ci/cgroup2.sh boots. That machine is emulated, and
// has one core. The tests check causes, and compare scope's counts with the
// kernel's own, but never expect a speed.
package cgroupv2
