package sampler

import "github.com/scope/scope/gpu"

func (s *Sampler) startGPUs() {
	if _, err := gpu.Open(); err != nil {
		s.note("no GPU figures: " + err.Error())
	}
}
