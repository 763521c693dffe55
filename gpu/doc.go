// Package gpu reads graphics cards behind one small interface. Most programs
// never import it: package scope opens the cards and samples them.
//
// [Open] finds the cards, and returns each as a [Device]. Package sampler then
// calls [Device.Read] again and again, and records what it finds. This package
// keeps no history, and makes no judgement about what a card was used for.
//
// A back end is one way of reading cards. There are three: NVIDIA's library
// (NVML), the nvidia-smi program where that library cannot be loaded, and the
// files of AMD's amdgpu driver.
//
// A lane is a set of readings that cost about the same. Some calls into a driver
// take microseconds and others a quarter of a second, so each lane is read at a
// rate of its own.
//
// A value that a card cannot give is left out of its reading, and a note says
// why. It is never reported as zero.
package gpu
