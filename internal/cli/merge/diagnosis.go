package merge

import (
	"slices"

	"github.com/scope/scope/internal/series/heaviest"
	"github.com/scope/scope/profile"
)

// addDiagnosis carries a rank's diagnosis over, under the rank's name. The evidence
// points into the rank's own run.json, so it stays there.
func (m *merger) addDiagnosis(r *rank) {
	m.addFindings(r)
	m.addStalls(r)
}

// addFindings keeps the first finding of each rule and severity, the most severe first.
func (m *merger) addFindings(r *rank) {
	d := &m.Diagnosis
	for _, f := range r.Diagnosis.Findings {
		same := func(other profile.Finding) bool { return other.Rule == f.Rule && other.Severity == f.Severity }
		if slices.ContainsFunc(d.Findings, same) {
			continue
		}
		f.Summary = r.name + ": " + f.Summary
		f.Evidence = []profile.Evidence{}
		d.Findings = append(d.Findings, f)
	}
	order := []profile.Severity{profile.Critical, profile.Warning, profile.Info}
	slices.SortStableFunc(d.Findings, func(a, b profile.Finding) int {
		return slices.Index(order, a.Severity) - slices.Index(order, b.Severity)
	})
}

// addStalls keeps the worst stalls. One that held up several ranks at once is kept once.
func (m *merger) addStalls(r *rank) {
	gapOf := func(s profile.Stall) profile.Gap {
		return profile.Gap{From: nanos(s.AtS), To: nanos(s.AtS + s.GapMS/1e3)}
	}
	for _, s := range r.Diagnosis.Stalls {
		s.AtS += seconds(r.offset)
		s.Detail = r.name + ": " + s.Detail
		s.Evidence = []profile.Evidence{}
		m.Diagnosis.Stalls = heaviest.KeepGap(m.Diagnosis.Stalls, s, gapOf)
	}
}
