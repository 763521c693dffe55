// Package bandwidth measures how fast memory is read and copied. It does the
// work of "scope bandwidth".
//
// Decoding a token reads all of a model's weights, so the speed of reading memory
// limits it. A user measures that speed here, and then gives it to a profile.
//
// The host is the machine's own memory. A device is an NVIDIA card, which is
// reached through CUDA's driver. Only the command may import this package, since
// loading that driver makes a binary dynamically linked.
package bandwidth
