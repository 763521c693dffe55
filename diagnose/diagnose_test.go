package diagnose

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// shorthand gives the paths that each capital letter in a case stands for.
var shorthand = map[string][]string{
	"D": {"groups.decode"}, "T": {"total"}, "G": {"groups.decode", "total"}, "R": {"throughput"}, "S": {"diagnosis.stalls.0"},
}

// set returns node with the JSON value at path, or without it if value is empty.
func set(node any, path []string, value string) any {
	if len(path) == 0 {
		var v any
		if value != "" {
			testenv.Check(json.Unmarshal([]byte(value), &v))
		}
		return v
	}
	if i, err := strconv.Atoi(path[0]); err == nil {
		list := node.([]any)
		list = append(list, make([]any, max(i+1-len(list), 0))...)
		list[i] = set(list[i], path[1:], value)
		return list
	}
	object, ok := node.(map[string]any)
	if !ok {
		object = map[string]any{}
	}
	object[path[0]] = set(object[path[0]], path[1:], value)
	return object
}

// build returns the healthy run with a case's changes made to it.
func build(changes string) *profile.Run {
	var root any
	for change := range strings.FieldsSeq(healthy + " " + changes) {
		path, value, _ := strings.Cut(change, "=")
		steps := strings.Split(path, ".")
		starts := shorthand[steps[0]]
		if starts == nil {
			starts = steps[:1]
		}
		for _, start := range starts {
			root = set(root, append(strings.Split(start, "."), steps[1:]...), value)
		}
	}
	var run profile.Run
	d := json.NewDecoder(strings.NewReader(string(testenv.Must(json.Marshal(root)))))
	d.DisallowUnknownFields()
	testenv.Check(d.Decode(&run))
	return &run
}

// outcome diagnoses a run, and returns the evidence if the rule fired.
func outcome(t *testing.T, kind Kind, id, changes string) (evidence []profile.Evidence, fired bool) {
	t.Helper()
	run := build(changes)
	Diagnose(run, Rules())
	data := string(testenv.Must(json.Marshal(run)))
	if strings.Contains(data, "NaN") || strings.Contains(data, "%!") || len(run.Notes) > 0 {
		t.Errorf("a rule misbehaved: %s", data)
	}
	d := run.Diagnosis
	switch kind {
	case Verdict:
		verdict := d.Verdicts["decode"]
		if id == "rank_imbalance" {
			verdict = d.Verdicts[profile.TotalName] // That rule judges only the whole run.
		}
		evidence = verdict.Evidence
		fired = verdict.Cause == id
	case Stall:
		if len(d.Stalls) > 0 {
			evidence, fired = d.Stalls[0].Evidence, d.Stalls[0].Cause == id
		}
	case Finding:
		if i := slices.IndexFunc(d.Findings, func(f profile.Finding) bool { return f.Rule == id }); i >= 0 {
			evidence, fired = d.Findings[i].Evidence, true
		}
	}
	for _, e := range evidence {
		if got := lookUp(data, e.Path); got != e.Value {
			t.Errorf("evidence says %s is %v, and run.json says %v", e.Path, e.Value, got)
		}
	}
	return evidence, fired
}

// lookUp follows a JSON Pointer without the code under test.
func lookUp(data, pointer string) (node any) {
	testenv.Check(json.Unmarshal([]byte(data), &node))
	for _, step := range strings.Split(pointer, "/")[1:] {
		if list, ok := node.([]any); ok {
			node = list[testenv.Must(strconv.Atoi(step))]
		} else {
			node = node.(map[string]any)[step]
		}
	}
	return node
}

func TestEveryRule(t *testing.T) {
	tested := map[string]bool{}
	for _, c := range cases {
		tested[fmt.Sprint(c.kind, c.id)] = true
		t.Run(c.id, func(t *testing.T) {
			if evidence, fired := outcome(t, c.kind, c.id, c.fires); !fired || (len(evidence) == 0 && c.id != "unknown") {
				t.Errorf("fired: %v, with evidence %v", fired, evidence)
			}
			for _, change := range append([]string{c.silent}, c.misses...) {
				if _, fired := outcome(t, c.kind, c.id, c.fires+" "+change); fired {
					t.Errorf("it fired with %s", change)
				}
			}
		})
	}
	for _, r := range Rules() {
		if !tested[fmt.Sprint(r.Kind, r.ID)] {
			t.Errorf("rule %s has no case", r.ID)
		}
	}
}

func TestNoSignalNoFinding(t *testing.T) {
	for _, changes := range []string{"", `G={"wall_s":10} host= sampler= R={}`} {
		run := build(changes)
		Diagnose(run, Rules())
		if len(run.Diagnosis.Findings) > 0 {
			t.Errorf("%q gave %+v", changes, run.Diagnosis.Findings)
		}
	}
}

func TestLesserCauseBecomesAFinding(t *testing.T) {
	run := build(`D.cpu.cores_mean=2 D.cpu.waiting_cores=2 D.cpu.other_cores=2 D.go.gc_cores=1.2`)
	Diagnose(run, Rules())
	d := run.Diagnosis
	if d.Verdicts["decode"].Cause != "cpu_contention" || len(d.Findings) != 1 || d.Findings[0].Rule != "gc" || d.Findings[0].Group != "decode" {
		t.Errorf("got %+v", d)
	}
}

func TestSummary(t *testing.T) {
	run := build(timers + stall + `label="demo" R.stalls=1 R.stalled_share=0.04 S.at_s=3 S.during.throttled_ms=800 R.requests.failed=1 R.first_error="EOF"
		R.output_tokens=500 R.output_tokens_per_s=50 R.ttft_ms= R.tpot_ms= host.cpu_limit_cores=1.5
		G.cpu={"cores_mean":1.5,"throttled_cores":2.5,"throttled_period_share":0.92}`)
	Diagnose(run, Rules())
	testenv.Golden(t, "testdata/summary.txt", run.String()+"\n")
}

func TestReferenceIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Rules\n\n<!-- Generated from the rules in diagnose/ by: go test ./diagnose -update -->\n\n" +
		"[Diagnosis](diagnosis.md) says how these are applied.\n")
	for _, kind := range []Kind{Verdict, Finding, Stall} {
		fmt.Fprintf(&page, "\n## %s\n\n| identifier | meaning | threshold | advice |\n|---|---|---|---|\n",
			map[Kind]string{Verdict: "Verdicts", Finding: "Findings", Stall: "Causes of stalls"}[kind])
		for _, r := range Rules() {
			if r.Kind == kind {
				fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", r.ID, r.Doc, r.Threshold, r.Advice)
			}
		}
	}
	testenv.Golden(t, "../docs/rules.md", page.String())
}
