package tokenstream

import (
	"cmp"
	"time"
)

// maxCount is the largest count that is believed.
const maxCount = 1e9

// figures are the numbers that an engine gave, by field.
type figures struct {
	values [numFields - promptTokens]float64
	given  [numFields - promptTokens]bool
}

// wholeNumber returns n as a count, or 0 if it cannot be one.
func wholeNumber(n float64) int {
	if n >= 0 && n <= maxCount {
		return int(n)
	}
	return 0
}

func (g *figures) set(f field, v *value) {
	if v.shape == numberShape && v.number >= 0 {
		g.put(f, v.number)
	}
}

// put keeps the latest figure. A zero does not replace an earlier one, because
// many servers send zeros for what they do not repeat.
func (g *figures) put(f field, n float64) {
	i := f - promptTokens
	g.values[i] = cmp.Or(n, g.values[i])
	g.given[i] = true
}

func (g *figures) forget(fields ...field) {
	for _, f := range fields {
		g.values[f-promptTokens] = 0
		g.given[f-promptTokens] = false
	}
}

// update takes the figures of a later event.
func (g *figures) update(later *figures) {
	for f := promptTokens; f < numFields; f++ {
		if later.has(f) {
			g.put(f, later.value(f))
		}
	}
}

func (g *figures) has(f field) bool      { return g.given[f-promptTokens] }
func (g *figures) value(f field) float64 { return g.values[f-promptTokens] }
func (g *figures) count(f field) int     { return wholeNumber(g.value(f)) }

// A usage is an engine's counts in one convention. Each is 0 if it is not known.
type usage struct {
	prompt    int // with the cached tokens
	output    int // with the reasoning
	reasoning int
	// reasoningAdded means that the engine's count of output left the reasoning out.
	reasoningAdded bool
}

// usage settles the differences between the APIs' ways of counting.
func (g *figures) usage() usage {
	u := usage{
		prompt:    g.prompt(),
		output:    cmp.Or(g.count(outputTokens), g.count(billedOutput)),
		reasoning: cmp.Or(g.count(reasoningTokens), g.count(thoughtTokens)),
	}
	total := g.count(totalTokens)
	if u.prompt == 0 {
		// A rerank gives nothing but a total.
		u.prompt = max(total-u.output, 0)
	}

	// Whatever the total has beyond the prompt and the output is reasoning.
	surplus := total - u.prompt - u.output
	switch {
	case total == 0:
		surplus = g.count(thoughtTokens)
	case u.reasoning > 0:
		surplus = min(surplus, u.reasoning)
	case !g.has(outputTokens):
		u.output = max(u.output, total-u.prompt)
		surplus = 0
	}
	if surplus > 0 {
		u.output += surplus
		u.reasoning = max(u.reasoning, surplus)
		u.reasoningAdded = true
	}
	return u
}

// prompt returns the count of all prompt tokens, cached or not.
func (g *figures) prompt() int {
	stated := g.count(promptTokens)
	inCache := g.count(cachedTokens) + g.count(cacheWriteTokens)
	if stated == 0 {
		return cmp.Or(g.count(uncachedTokens), g.count(billedPrompt)) + inCache
	}
	// Some gateways pass on Anthropic's count, which leaves out the cache.
	totalHasCacheApart := g.has(cacheWriteTokens) && g.count(totalTokens) == stated+inCache+g.count(outputTokens)
	if stated < g.count(cachedTokens) || totalHasCacheApart {
		stated += inCache
	}
	return stated + g.count(toolPromptTokens)
}

// decodeTime returns the engine's own time from its first token to its last, or 0.
func (g *figures) decodeTime() time.Duration {
	return duration(cmp.Or(g.value(decodeSeconds), g.value(decodeMillis)/1e3, g.value(decodeNanos)/1e9))
}

// duration converts seconds, and returns 0 for a time that no request takes.
func duration(seconds float64) time.Duration {
	const week = 7 * 24 * time.Hour
	if seconds > week.Seconds() {
		return 0
	}
	return time.Duration(seconds * float64(time.Second))
}
