package diagnose

import (
	"fmt"
	"maps"
	"slices"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// A launcher such as torchrun starts several copies of a program, called ranks.
// A profile of the launcher adds them all up, so a busy rank beside an idle one
// looks like a single half-busy process. The rules here tell the ranks apart.

const profileEachRank = "profile each rank (torchrun --no-python scope run -o out -- python3 …), and join them with scope merge"

var rankVerdicts = []Rule{{
	ID:        "rank_imbalance",
	Kind:      Verdict,
	Title:     "held up by one rank",
	Doc:       "The command ran several ranks, and one of them did much more work on the CPU than another. Only the whole run is judged so, since a rank's CPU time is not split by group.",
	Threshold: "The busiest rank used 1.5 times the CPU time of the idlest, and the difference is a quarter of the run or more.",
	Advice:    "share the work out evenly; to see what limits that rank, " + profileEachRank,
	Check:     checkRankImbalance,
}}

var rankFindings = []Rule{{
	ID:        "ranks_blended",
	Doc:       "The command ran several ranks, and every group's figures are their sum.",
	Threshold: "Its processes had two or more different ranks.",
	Advice:    profileEachRank,
	Check:     checkRanksBlended,
}}

// A rank is the processes of the tree that share one rank number.
type rank struct {
	number int64
	cpuS   float64
	// figures are what cpuS is the sum of.
	figures []any
}

// ranks returns the ranks among the run's processes in the order of their
// numbers, or nothing if there are fewer than two.
func (s *Subject) ranks() []*rank {
	byNumber := map[int64]*rank{}
	for _, process := range s.Run.Processes {
		if process.Rank == nil {
			continue
		}
		number := *process.Rank
		if byNumber[number] == nil {
			byNumber[number] = &rank{number: number}
		}
		byNumber[number].cpuS += num(process.CPUS)
		byNumber[number].figures = append(byNumber[number].figures, process.CPUS)
	}
	if len(byNumber) < 2 {
		return nil
	}
	var all []*rank
	for _, number := range slices.Sorted(maps.Keys(byNumber)) {
		all = append(all, byNumber[number])
	}
	return all
}

func checkRankImbalance(s *Subject) *Match {
	ranks := s.ranks()
	if ranks == nil || s.Name != profile.TotalName || !s.onHost() {
		return nil
	}
	busiest := ranks[0]
	idlest := ranks[0]
	for _, r := range ranks {
		if r.cpuS > busiest.cpuS {
			busiest = r
		}
		if r.cpuS < idlest.cpuS {
			idlest = r
		}
	}
	share := (busiest.cpuS - idlest.cpuS) / s.Group.WallS
	holds := busiest.cpuS >= 1.5*idlest.cpuS && share >= 0.25
	if !holds {
		return nil
	}
	m := match(min(share, 1), "rank %d used %s of CPU time, and rank %d only %s",
		busiest.number, text.Seconds(busiest.cpuS), idlest.number, text.Seconds(idlest.cpuS))
	return m.cite(busiest.figures...).cite(idlest.figures...)
}

func checkRanksBlended(s *Subject) *Match {
	ranks := s.ranks()
	if ranks == nil {
		return nil
	}
	m := info("these figures are the sum of %d ranks; the table of processes has each one's memory and CPU time", len(ranks))
	return m.cite(ranks[0].figures...).cite(ranks[1].figures...)
}

// threadAdvice words how many threads to run on that many cores. Ranks must share them.
func (s *Subject) threadAdvice(cores float64) string {
	ranks := len(s.ranks())
	switch {
	case ranks == 0:
		return threadsFor(cores)
	case cores < float64(ranks):
		return fmt.Sprintf("fewer than %d ranks, with 1 thread each", ranks)
	}
	return fmt.Sprintf("%s in each of the %d ranks", threadsFor(cores/float64(ranks)), ranks)
}
