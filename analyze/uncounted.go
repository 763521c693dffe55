package analyze

import (
	"fmt"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// dropUncountedRates leaves out every rate of all output, if too many requests
// made an unknown number of tokens. The tally has already left out its own.
func (f *Fold) dropUncountedRates(run *profile.Run) {
	if run.Throughput == nil || run.Throughput.OutputTokensPerS != nil || f.Requests == nil || f.Requests.Uncounted == 0 {
		return
	}
	run.Throughput.ByConcurrency = nil
	run.Total.TokensPerS = nil
	for i := range run.Total.GPUs {
		run.Total.GPUs[i].JoulesPerToken = nil
	}
	run.Notes = append(run.Notes, fmt.Sprintf("there is no rate of all output, because the tokens of %s could not all be counted",
		text.Count(f.Requests.Uncounted, "request")))
}
