package diagnose

import (
	"math"
	"slices"
	"strings"

	"github.com/scope/scope/internal/format/engines"
	"github.com/scope/scope/internal/text"
)

var gpuFindings = []Rule{{
	ID:        "gpu_memory_growth",
	Doc:       "GPU memory kept growing over repeated work.",
	Threshold: "As for `memory_growth`.",
	Advice:    "look for tensors or caches that outlive their request",
	Check:     checkCardMemoryGrowth,
}, {
	ID:        "gpu_memory_near_limit",
	Doc:       "A card's memory was nearly full. The rule is silent for vLLM, SGLang, TensorRT-LLM, TGI and any engine that reports `kv_cache_usage`. They fill the card with their cache on purpose, and `kv_cache_full` says when that runs out.",
	Threshold: "95% of what programs can have, which is the card's memory less the driver's reserve.",
	Advice:    "lower the batch size or context length, or quantize the model or its cache",
	Check:     anyCard(checkCardNearLimit),
}, {
	ID:        "weights_held_twice",
	Doc:       "The weights went to a card, and about as much anonymous memory stayed on the host.",
	Threshold: "After a group with tokens, the host held 70% of the model's size, or of the rise on the cards if no model was named. It must be 1 GiB or more, as CUDA's own libraries take up to that.",
	Advice:    "free the host's copy after the upload, or map the file instead of reading it",
	Check:     inGroups(checkWeightsHeldTwice),
}, {
	ID:        "gpu_memory_uneven",
	Doc:       "The cards in use hold unlike amounts, so the fullest sets the limit.",
	Threshold: "The fullest holds 1.25 times as much as the emptiest.",
	Advice:    "move layers off the fullest card",
	Check:     checkCardMemoryUneven,
}, {
	ID:        "gpu_memory_after_exit",
	Doc:       "This tree's processes left the card, and the memory that they took stayed in use.",
	Threshold: "256 MiB above the level at the start.",
	Advice:    "look in nvidia-smi for a worker that outlived its parent",
	Check:     anyCard(checkCardMemoryAfterExit),
}, {
	ID:        "gpu_shared",
	Doc:       "Another process used the same card, so its utilization, power and memory are not this one's alone.",
	Threshold: "The driver listed this tree, and another process that computes.",
	Advice:    "measure on a card of its own",
	Check:     anyCard(checkCardShared),
}, {
	ID:        "heavy_pcie_traffic",
	Doc:       "Megabytes crossed the bus for each token, as when weights or the cache live on the host.",
	Threshold: "4 MiB a token, over 20 tokens or more. A token's logits are under 1 MiB.",
	Advice:    "keep the weights and the KV cache on the card",
	Check:     inGroups(anyCard(checkPCIeTraffic)),
}, {
	ID:        "pcie_link_degraded",
	Doc:       "A card's link was narrower than the card supports, even while it was busy. The rule is silent for a GPU that is not in a slot, such as a GB10.",
	Threshold: "Fewer lanes at every busy reading. The link's generation is ignored, since it drops to save power.",
	Advice:    "reseat the card, or move it to a full-width slot",
	Check:     anyCard(checkPCIeLink),
}}

func checkCardMemoryGrowth(s *Subject) *Match {
	g := s.growth()
	cards := s.cards()
	if !keepsRising(g.GPUMemory, 16*mib, 0.02) || len(cards) == 0 {
		return nil
	}
	var room float64
	for _, c := range cards {
		room += c.usableBytes() - num(c.MemoryEndBytes)
	}
	return leak("GPU memory", g, g.GPUMemory, room)
}

func checkCardNearLimit(s *Subject, c card) *Match {
	peak := num(c.MemoryPeakBytes)
	m := warning("%s peaked at %s of %s", c, text.Bytes(peak), text.Bytes(c.usableBytes()))
	if reserved := num(c.device.MemoryReservedBytes); reserved > 0 {
		m.Detail += " (the driver keeps another " + text.Bytes(reserved) + ")"
	}
	return m.cite(c.MemoryPeakBytes, c.device.MemoryTotalBytes, c.device.MemoryReservedBytes).
		when(peak >= 0.95*c.usableBytes() && !s.fillsCardsOnPurpose())
}

// cardFillers are the engines that give their KV cache whatever memory the
// weights leave free.
var cardFillers = []string{"vLLM", "SGLang", "TensorRT-LLM", "TGI"}

// fillsCardsOnPurpose reports whether a full card is the engine's normal state.
func (s *Subject) fillsCardsOnPurpose() bool {
	for _, word := range s.Run.Command {
		if engine := engines.Named(word); engine != nil {
			return slices.Contains(cardFillers, engine.Name)
		}
	}
	// A script or a wrapper hides the engine's name, but vLLM and SGLang give it
	// to their workers, as in "VLLM::EngineCore".
	for _, p := range s.Run.Processes {
		name := strings.ToLower(p.Name)
		if strings.HasPrefix(name, "vllm") || strings.HasPrefix(name, "sglang") {
			return true
		}
	}
	// An engine that reports the share of its cache in use has taken all of that cache ahead.
	return s.Run.Total.Gauges[string(engines.KVCacheUsage)] != nil
}

func checkWeightsHeldTwice(s *Subject) *Match {
	const cudaLibraries = 1024 * mib
	var uploaded float64
	var rises []any
	for _, c := range s.cards() {
		uploaded += orZero(c.MemoryRiseBytes)
		rises = append(rises, c.MemoryRiseBytes)
	}
	weights := uploaded
	if s.Run.Model != nil {
		weights = float64(s.Run.Model.SizeBytes)
	}
	kept := s.Group.Memory.AnonEndBytes
	wentToCards := uploaded >= max(0.9*weights, cudaLibraries)
	stayedOnHost := num(kept) >= max(0.7*weights, cudaLibraries)
	return warning("%s stayed on the host after %s went to GPUs", text.Bytes(num(kept)), text.Bytes(uploaded)).
		cite(kept).cite(rises...).
		when(s.tokens() != nil && wentToCards && stayedOnHost)
}

func checkCardMemoryUneven(s *Subject) *Match {
	least, most := s.extremes(func(c card) float64 {
		if c.device.Parent != "" {
			return math.NaN() // A MIG instance is part of a card that may be listed too.
		}
		return num(c.MemoryPeakBytes)
	})
	if most == nil {
		return nil
	}
	high := num(most.MemoryPeakBytes)
	low := num(least.MemoryPeakBytes)
	return info("%s peaked at %s, and %s at %s", most, text.Bytes(high), least, text.Bytes(low)).
		cite(most.MemoryPeakBytes, least.MemoryPeakBytes).
		when(high >= 1.25*low && high > low)
}

func checkCardMemoryAfterExit(_ *Subject, c card) *Match {
	atStart := num(c.MemoryPeakBytes) - num(c.MemoryRiseBytes)
	leftBehind := num(c.MemoryEndBytes) - atStart
	cameAndWent := num(c.ProcessMemoryPeakBytes) > 0 && num(c.ProcessMemoryEndBytes) == 0
	return warning("%s still held %s more than at the start", c, text.Bytes(leftBehind)).
		cite(c.MemoryEndBytes, c.ProcessMemoryEndBytes).
		when(cameAndWent && leftBehind >= 256*mib)
}

func checkCardShared(_ *Subject, c card) *Match {
	others := num(c.OtherProcessesPeak)
	return warning("%s was shared: other processes on it peaked at %.0f", c, others).
		cite(c.OtherProcessesPeak).
		when(others > 0 && c.listsUs())
}

func checkPCIeTraffic(s *Subject, c card) *Match {
	tokens := num(s.tokens())
	perToken := (num(c.PCIeReceivedBytes) + num(c.PCIeSentBytes)) / tokens
	return warning("%s a token crossed %s's PCIe link", text.Bytes(perToken), c).
		cite(c.PCIeReceivedBytes, c.PCIeSentBytes, s.tokens()).
		when(perToken >= 4*mib && tokens >= 20)
}

func checkPCIeLink(_ *Subject, c card) *Match {
	used := num(c.PCIeLanesBusy)
	supported := num(c.device.PCIeLanes)
	// Older recordings hold the placeholder link of a GPU on the processor's
	// chip. They show such a GPU only by its having no memory of its own.
	isInSlot := !c.device.Integrated && c.device.MemoryTotalBytes != nil
	return warning("%s ran on %.0f of its %.0f PCIe lanes", c, used, supported).
		cite(c.PCIeLanesBusy, c.device.PCIeLanes).
		when(isInSlot && used >= 1 && used < supported) // No card works on 0 lanes, so that is a placeholder.
}
