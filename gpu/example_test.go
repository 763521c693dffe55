package gpu_test

import (
	"fmt"
	"log"

	"github.com/scope/scope/gpu"
)

// This prints the memory in use on each card that an engine would see.
func ExampleOpen() {
	set, err := gpu.Open(gpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer set.Close()

	for _, device := range set.Devices {
		var reading gpu.Reading
		device.Read(gpu.Fast, &reading)
		if bytes, ok := reading.Values.Get("memory"); ok {
			fmt.Printf("%s: %.0f MiB\n", device.Info().Name, bytes/(1<<20))
		}
	}
	for _, note := range set.Notes {
		fmt.Println(note)
	}
}
