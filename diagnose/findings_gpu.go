package diagnose

import (
	"github.com/scope/scope/internal/text"
)

var gpuFindings = []Rule{{
	ID:        "gpu_memory_growth",
	Doc:       "GPU memory kept growing over repeated work.",
	Threshold: "As for `memory_growth`.",
	Advice:    "look for tensors or caches that outlive their request",
	Check: func(s *Subject) *Match {
		g := s.growth()
		if !keepsRising(g.GPUMemory, 16*mib, 0.02) || len(s.cards()) == 0 {
			return nil
		}
		var room float64
		for _, c := range s.cards() {
			room += num(c.device.MemoryTotalBytes) - num(c.MemoryEndBytes)
		}
		return leak("GPU memory", g, g.GPUMemory, room)
	},
}, {
	ID:        "gpu_memory_near_limit",
	Doc:       "A card's memory was nearly full.",
	Threshold: "95% of it. Engines that reserve their cache ahead take 90% by default.",
	Advice:    "lower the batch size or context length, or quantize the model or its cache",
	Check: anyCard(func(_ *Subject, c card) *Match {
		peak, size := num(c.MemoryPeakBytes), num(c.device.MemoryTotalBytes)
		return warning("%s peaked at %s of %s", c, text.Bytes(peak), text.Bytes(size)).cite(c.MemoryPeakBytes, c.device.MemoryTotalBytes).when(peak >= 0.95*size)
	}),
}, {
	ID:        "weights_held_twice",
	Doc:       "The weights went to a card, and about as much anonymous memory stayed on the host.",
	Threshold: "After a group with tokens, 70% of the model's size, or else of the rise on the cards, and 1 GiB or more: CUDA's own libraries take up to that.",
	Advice:    "free the host's copy after the upload, or map the file instead of reading it",
	Check: inGroups(func(s *Subject) *Match {
		var uploaded float64
		var rises []any
		for _, c := range s.cards() {
			uploaded += orZero(c.MemoryRiseBytes)
			rises = append(rises, c.MemoryRiseBytes)
		}
		weights, kept := uploaded, s.Group.Memory.AnonEndBytes
		if s.Run.Model != nil {
			weights = float64(s.Run.Model.SizeBytes)
		}
		return warning("%s stayed on the host after %s went to GPUs", text.Bytes(num(kept)), text.Bytes(uploaded)).cite(kept).cite(rises...).
			when(s.tokens() != nil && uploaded >= max(0.9*weights, 1024*mib) && num(kept) >= max(0.7*weights, 1024*mib))
	}),
}, {
	ID:        "gpu_memory_uneven",
	Doc:       "The cards in use hold unlike amounts, so the fullest sets the limit.",
	Threshold: "The fullest has 1.25 times the emptiest.",
	Advice:    "move layers off the fullest card",
	Check: func(s *Subject) *Match {
		least, most := s.extremes(func(c card) float64 {
			if c.device.Parent != "" { // a MIG instance is part of a card that may be listed too
				return num[int64](nil)
			}
			return num(c.MemoryPeakBytes)
		})
		if most == nil {
			return nil
		}
		high, low := num(most.MemoryPeakBytes), num(least.MemoryPeakBytes)
		return info("%s peaked at %s, and %s at %s", most, text.Bytes(high), least, text.Bytes(low)).
			cite(most.MemoryPeakBytes, least.MemoryPeakBytes).when(high >= 1.25*low && high > low)
	},
}, {
	ID:        "gpu_memory_after_exit",
	Doc:       "This tree's processes left the card, and the memory that they took stayed in use.",
	Threshold: "256 MiB above the level at the start.",
	Advice:    "look in nvidia-smi for a worker that outlived its parent",
	Check: anyCard(func(_ *Subject, c card) *Match {
		left := num(c.MemoryEndBytes) - (num(c.MemoryPeakBytes) - num(c.MemoryRiseBytes))
		return warning("%s still held %s more than at the start", c, text.Bytes(left)).cite(c.MemoryEndBytes, c.ProcessMemoryEndBytes).
			when(num(c.ProcessMemoryPeakBytes) > 0 && num(c.ProcessMemoryEndBytes) == 0 && left >= 256*mib)
	}),
}, {
	ID:        "gpu_shared",
	Doc:       "Another process used the same card, so its utilization, power and memory are not this one's alone.",
	Threshold: "The driver listed this tree and another compute process.",
	Advice:    "measure on a card of its own",
	Check: anyCard(func(_ *Subject, c card) *Match {
		return warning("%s was shared: other processes on it peaked at %.0f", c, num(c.OtherProcessesPeak)).
			cite(c.OtherProcessesPeak).when(num(c.OtherProcessesPeak) > 0 && num(c.ProcessMemoryPeakBytes) > 0)
	}),
}, {
	ID:        "heavy_pcie_traffic",
	Doc:       "Megabytes crossed the bus for each token, as when weights or the cache live on the host.",
	Threshold: "4 MiB a token, over 20 tokens or more. A token's logits are under 1 MiB.",
	Advice:    "keep the weights and the KV cache on the card",
	Check: inGroups(anyCard(func(s *Subject, c card) *Match {
		each := (num(c.PCIeReceivedBytes) + num(c.PCIeSentBytes)) / num(s.tokens())
		return warning("%s a token crossed %s's PCIe link", text.Bytes(each), c).
			cite(c.PCIeReceivedBytes, c.PCIeSentBytes, s.tokens()).when(each >= 4*mib && num(s.tokens()) >= 20)
	})),
}, {
	ID:        "pcie_link_degraded",
	Doc:       "A card's link was narrower than the card supports, even while it was busy.",
	Threshold: "Fewer lanes at every busy reading. The link's generation is ignored, since it drops to save power.",
	Advice:    "reseat the card, or move it to a full-width slot",
	Check: anyCard(func(_ *Subject, c card) *Match {
		return warning("%s ran on %.0f of its %.0f PCIe lanes", c, num(c.PCIeLanesBusy), num(c.device.PCIeLanes)).
			cite(c.PCIeLanesBusy, c.device.PCIeLanes).when(num(c.PCIeLanesBusy) < num(c.device.PCIeLanes))
	}),
}}
