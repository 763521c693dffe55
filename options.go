package scope

import (
	"slices"
	"time"

	"github.com/scope/scope/diagnose"
	"github.com/scope/scope/internal/session"
)

// An Option configures a profile. A value out of range is replaced, with a note.
type Option struct{ apply func(*session.Config) }

// WithLabel names the run.
func WithLabel(label string) Option {
	return Option{func(c *session.Config) { c.Label = label }}
}

// WithRates sets how many times a second the sampler reads: fastHz for memory,
// CPU time and GPU gauges, and slowHz for child processes, threads, cgroups and
// the machine. The defaults are 50 and 2, and the range is 0.01 to 1000.
func WithRates(fastHz, slowHz float64) Option {
	return Option{func(c *session.Config) {
		c.Sampler.FastHz = fastHz
		c.Sampler.SlowHz = slowHz
	}}
}

// WithExactPeaks makes every phase's memory peak exact on Linux. Without it, a
// spike between two samples is seen only if it sets a record for the process.
//
// It resets the kernel's high-water mark, and so lowers the maximum resident
// size that getrusage and time(1) report for the process.
func WithExactPeaks() Option {
	return Option{func(c *session.Config) { c.Sampler.ExactPeaks = true }}
}

// WithDiskLimit caps the bytes that the run's recording takes. At the cap the
// oldest detail is dropped and summaries take its place; totals stay whole.
// The default is 256 MiB.
func WithDiskLimit(bytes int64) Option {
	return Option{func(c *session.Config) { c.DiskLimit = bytes }}
}

// WithGPUs chooses the cards to sample: indices as nvidia-smi shows them, UUIDs
// or their prefixes ("GPU-…", "MIG-…"), "all" or "none". The default follows
// CUDA_VISIBLE_DEVICES and, for AMD cards, ROCR_VISIBLE_DEVICES and
// HIP_VISIBLE_DEVICES. If a card does not exist, [Profile.Err] lists those that
// do, and the profile goes on without it.
func WithGPUs(cards ...string) Option {
	return Option{func(c *session.Config) { c.Sampler.GPUs = slices.Clone(cards) }}
}

// WithModel names the model's file, or its folder of shards. The run then has
// its size, how much of it was cached and, for GGUF and safetensors, the bytes
// that each token reads. Start the profile before loading it.
func WithModel(path string) Option {
	return Option{func(c *session.Config) { c.Model = path }}
}

// WithMemoryBandwidth gives the speed at which this machine reads memory. With
// [WithModel], that sets the limit that decoding on the CPU is compared with.
// A GPU's bandwidth is read from the card.
func WithMemoryBandwidth(bytesPerSecond float64) Option {
	return Option{func(c *session.Config) { c.Sampler.Bandwidth = bytesPerSecond }}
}

// WithRules adds rules of the program's own to the diagnosis. A rule that
// panics, or takes over 400 ms, is skipped with a note.
func WithRules(rules ...diagnose.Rule) Option {
	return Option{func(c *session.Config) { c.Rules = append(c.Rules, rules...) }}
}

// WithoutRules silences the rules with these identifiers.
func WithoutRules(ids ...string) Option {
	return Option{func(c *session.Config) { c.Silenced = append(c.Silenced, ids...) }}
}

// WithGoodput sets the limits that a request must meet to count as goodput: its
// time to the first token, and its time for each token after. Zero is no limit.
func WithGoodput(ttft, tpot time.Duration) Option {
	return Option{func(c *session.Config) {
		c.TTFTLimit = ttft
		c.TPOTLimit = tpot
	}}
}

// WithHotspots takes a Go CPU profile, as cpu.pprof, and lists each group's top
// functions. A phase then gives its goroutine the pprof label "phase", beside the
// program's own labels. A sample counts toward the goroutine's latest open phase.
//
// Labels follow goroutines, so some work cannot be attributed. A goroutine that a
// phase starts keeps that label after the phase ends, and so does one whose phase is
// ended by another goroutine, until it next ends a phase itself. Goroutines that ran
// before the phase, the garbage collector and a C library's own threads count only
// toward the total. So does code under the program's own pprof.Do, unless its context
// came from [Do]. Stop takes up to 200 ms longer.
func WithHotspots() Option {
	return Option{func(c *session.Config) { c.Hotspots = true }}
}
