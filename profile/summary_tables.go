package profile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/scope/scope/internal/summary"
	"github.com/scope/scope/internal/text"
)

// This file holds the report's tables about the machine. Those about requests
// are in summary_requests.go.

// rankTable lists the first ranks of a merged run, and the slowest wherever it stands.
func (r *Run) rankTable(limit int) summary.Table {
	t := summary.Table{
		Title:  "Ranks",
		Header: []string{"rank", "host", "status", "duration", "decode tokens/s", "peak RSS", "peak GPU", "verdict"},
	}
	for i, rank := range r.Ranks {
		if rank.Slowest {
			t.After = append(t.After, "the slowest is "+rank.Name)
		}
		if i >= limit && !rank.Slowest {
			continue
		}
		t.Rows = append(t.Rows, []string{
			rank.Name,
			cmp.Or(rank.Hostname, text.Absent),
			string(rank.Status),
			text.Seconds(rank.DurationS),
			text.Or(rank.DecodeTokensPerS, text.Number),
			text.Or(rank.RSSPeakBytes, text.Bytes),
			text.Or(rank.GPUMemoryPeakBytes, text.Bytes),
			cmp.Or(rank.Cause, text.Absent),
		})
	}
	t.After = append(t.After, leftOut(len(r.Ranks)-len(t.Rows), "other rank")...)
	return t
}

func (r *Run) groupTable(names []string) summary.Table {
	if r.DurationS == 0 {
		return summary.Table{}
	}
	t := summary.Table{
		Title:  "Groups",
		Header: []string{"group", "count", "wall", "tokens", "tokens/s", "peak RSS", "peak PSS", "huge pages", "Go heap", "cores", "verdict"},
		After:  leftOut(len(r.Groups)+1-len(names), "shorter group"),
	}
	anySampled := false
	for _, name := range names {
		group := r.Group(name)
		memory := &group.Memory

		rss := text.Or(memory.RSSPeakBytes, text.Bytes)
		if memory.RSSPeakExact != nil && !*memory.RSSPeakExact {
			rss = "~" + rss
			anySampled = true
		}
		// A process without children shares few pages, so its PSS would only repeat its RSS.
		pss := text.Absent
		if memory.ChildrenPeakBytes != nil {
			pss = text.Or(memory.PSSPeakBytes, text.Bytes)
		}
		// Verdicts are put into words for the longest groups only. The table has the rest.
		cause := text.Absent
		if len(names) > summary.Brief+1 {
			cause = r.Diagnosis.Verdicts[name].Cause
		}

		t.Rows = append(t.Rows, []string{
			name,
			text.Whole(group.Count),
			text.Seconds(group.WallS),
			text.Or(group.Tokens, text.Whole),
			text.Or(group.TokensPerS, text.Number),
			rss,
			pss,
			bytesIfAny(memory.HugetlbPeakBytes),
			text.Or(memory.HeapPeakBytes, text.Bytes),
			text.Or(group.CPU.CoresMean, text.Cores),
			cause,
		})
	}
	if anySampled {
		t.After = append(t.After, "~ sampled: a brief spike could have been higher")
	}
	return t
}

// bytesIfAny keeps a column out of the table unless some row has something in it.
func bytesIfAny(size *int64) string {
	if size == nil || *size == 0 {
		return text.Absent
	}
	return text.Bytes(*size)
}

// processTable splits a tree of processes, the largest first.
func (r *Run) processTable(limit int) summary.Table {
	if len(r.Processes) < 2 {
		return summary.Table{}
	}
	largest := slices.Clone(r.Processes)
	slices.SortStableFunc(largest, func(a, b Process) int { return cmp.Compare(orZero(b.RSSPeakBytes), orZero(a.RSSPeakBytes)) })

	t := summary.Table{
		Title:  "Processes",
		Header: []string{"process", "pid", "rank", "peak RSS", "CPU time"},
		After:  leftOut(len(largest)-limit/2, "smaller one"),
	}
	for _, process := range firstOf(largest, limit/2) {
		t.Rows = append(t.Rows, []string{
			process.Name,
			strconv.Itoa(process.PID),
			text.Or(process.Rank, text.Whole),
			text.Or(process.RSSPeakBytes, text.Bytes),
			text.Or(process.CPUS, text.Seconds),
		})
	}
	return t
}

// gpuTable has a row for each card in each group.
func (r *Run) gpuTable(names []string) summary.Table {
	const mostRows = 10 * summary.Brief
	if len(names)*len(r.Devices) > mostRows {
		names = r.longestGroups(mostRows / len(r.Devices))
	}
	t := summary.Table{
		Title:  "GPUs",
		Header: []string{"GPU", "group", "peak memory", "rise", "ours", "busy", "watts", "joules", "J/token"},
	}
	for _, device := range r.Devices {
		for _, name := range names {
			cards := r.Group(name).GPUs
			i := slices.IndexFunc(cards, func(card GPU) bool { return card.UUID == device.UUID })
			if i >= 0 {
				t.Rows = append(t.Rows, gpuRow(device, name, &cards[i]))
			}
		}
	}
	return t
}

func gpuRow(device Device, group string, card *GPU) []string {
	name := fmt.Sprint(device.Index, " ", device.Name)
	if device.Integrated && device.Backend == "amdgpu" {
		name += " (power includes the CPU)"
	}
	return []string{
		name,
		group,
		text.Or(card.MemoryPeakBytes, text.Bytes),
		text.Or(card.MemoryRiseBytes, text.Bytes),
		bytesIfAny(card.ProcessMemoryPeakBytes),
		text.Or(card.UtilizationMean, text.Percent),
		text.Or(card.PowerMeanW, text.Number),
		text.Or(card.EnergyJ, text.Number),
		text.Or(card.JoulesPerToken, text.Number),
	}
}

func (r *Run) hotspotTable(names []string) summary.Table {
	const perGroup = 3
	t := summary.Table{Title: "Hot spots", Header: []string{"group", "CPU", "function"}}
	for _, name := range names {
		for _, spot := range firstOf(r.Group(name).Hotspots, perGroup) {
			t.Rows = append(t.Rows, []string{name, text.Percent(spot.Share), text.Clip(spot.Function, 80)})
		}
	}
	return t
}
