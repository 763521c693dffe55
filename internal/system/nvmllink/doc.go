// Package nvmllink makes it safe to import go-nvml, NVIDIA's Go binding of its
// management library. Package gpu imports the two together.
//
// go-nvml leaves some 400 C symbols for the dynamic loader to bind when first
// called. A program that binds at start-up (-z now, plugin, c-shared) then
// dies before main, and any program dies on calling a function that its driver
// lacks. This package defines each symbol as a forwarder that looks the real
// one up, and returns NVML's "function not found" if there is none.
package nvmllink
