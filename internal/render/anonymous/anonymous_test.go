package anonymous

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

func TestName(t *testing.T) {
	f := Apply(&profile.Run{
		Host:    profile.Host{Hostname: "cpu.lab.example"},
		Model:   &profile.Model{Path: "/my models/a.gguf"},
		Command: []string{"proxy", "http://hermes/v1"},
	})
	for _, c := range [][2]string{
		{"open /home/ann/m.gguf: no such file", "open …/m.gguf: no such file"},
		{"in /home/ann.lee", "in …"},
		{`C:\Users\Ann Lee\m.gguf`, "…/m.gguf"},
		{"ann/models/m.gguf", "…/m.gguf (2)"},
		{"read /my models/a.gguf", "read …/a.gguf"},
		{"mount nas:2049/home/ann/models failed", "mount … failed"},
		{"copy 10.0.0.1:22/data/ann/b.gguf", "copy …/b.gguf"},
		{"-Lv2/home/ann/lib and $ROOT/home/ann", "… and …"},
		{"dial tcp 10.1.2.3:80, then db.corp.example:5432", "dial tcp …, then …"},
		{"Get http://inner/metrics failed", "Get … failed"},
		{"on cpu.lab.example and cpu", "on … and …"},
		{"hermes is down, tell ann@corp.example or wiki.corp.com", "… is down, tell … or …"},
		{"`/home/carol/x` <\\\\srv\\x> box7:8000 [2001:db8::7]:80 cpu_log", "`…` <…> … … …_log"},
		{"GPU-12ab34,1", "…,1"},
		{"std::vector and llama3:8b", "std::vector and llama3:8b"},
		{"3.5 tokens/s at 1/2 of org/model-7B", "3.5 tokens/s at 1/2 of org/model-7B"},
		{"raise memory.high, or call torch.cuda.empty_cache", "raise memory.high, or call torch.cuda.empty_cache"},
	} {
		if got := f.Name(c[0]); got != c[1] {
			t.Errorf("%q gave %q, want %q", c[0], got, c[1])
		}
	}
}

func TestHostsInErrors(t *testing.T) {
	for _, c := range [][2]string{
		{"x509: certificate is valid for a.acme.se, not zeus", "x509: certificate is valid for …, not …"},
		{"HTTPConnectionPool(host='zeus', port=80): timed out", "HTTPConnectionPool(host='…', port=80): timed out"},
		{"Could not resolve host: zeus", "Could not resolve host: …"},
		{"failed to connect to zeus port 80", "failed to connect to … port 80"},
		{"gpu-node-7 closed the stream", "… closed the stream"},
		{"gpu.corp.acme.se refused", "… refused"},
		{"x509: certificate is valid for hera, ares, not zeus", "x509: certificate is valid for …, …, not …"},
		{"ssh: Could not resolve hostname zeus: unknown", "ssh: Could not resolve hostname …: unknown"},
		{"getaddrinfo ENOTFOUND zeus", "getaddrinfo ENOTFOUND …"},
		{"dial tcp zeus:http: refused", "dial tcp …:http: refused"},
		{"NCCL error on dgx03", "NCCL error on …"},
		{"no route to llm.acme.se.", "no route to …."},
		{"dial tcp zeus:80: zeus is down", "dial tcp …: … is down"},
		{"cannot cast to float16 in model.py", "cannot cast to float16 in model.py"},
		{"connection to the server was lost", "connection to the server was lost"},
	} {
		run := &profile.Run{Error: c[0]}
		Apply(run)
		request := profile.Request{Error: c[0]}
		Apply(&profile.Run{}).Request(&request)
		if run.Error != c[1] || request.Error != c[1] {
			t.Errorf("%q gave %q for a run and %q for a request, want %q", c[0], run.Error, request.Error, c[1])
		}
	}
}

func TestKindsOfErrorNameNoHost(t *testing.T) {
	const kind = "lost db.corp"
	run := &profile.Run{
		Host:       profile.Host{Hostname: "timeout"},
		Throughput: &profile.Throughput{Errors: map[string]int64{kind: 1, "timeout": 2}},
		Slowest:    []profile.Request{{ErrorKind: kind}},
		Sums:       &profile.Sums{Requests: &profile.Tally{}},
	}
	run.Sums.Requests.Errors.Add(kind, 1)
	Apply(run)
	if sums := run.Sums.Requests.Errors.Map(); sums["lost …"] != 1 {
		t.Errorf("the kinds in the sums are %v", sums)
	}
	errs := run.Throughput.Errors
	if run.Slowest[0].ErrorKind != "lost …" || errs["lost …"] != 1 || errs["timeout"] != 2 {
		t.Errorf("the kinds are %v, and the request's is %q", errs, run.Slowest[0].ErrorKind)
	}
}

func TestRequestsKeepTheirTiesButNotTheirNames(t *testing.T) {
	attrs := profile.Attrs{}.With("tenant", "acme").With("backend", "zeus:8000").With("model", "/home/ann/m.gguf")
	served := profile.Request{ID: "trace-4bf92f35", Attrs: attrs, Outcome: profile.OutcomeFailed, Error: "acme is over its quota"}
	run := &profile.Run{
		Slowest: []profile.Request{served, {ID: "scope-7", ParentID: served.ID}},
		Attrs: map[string]map[string]*profile.Throughput{
			"tenant":  {"acme": {}, "globex": {}, profile.Other: {}},
			"backend": {"zeus:8000": {}},
		},
		Notes:     []string{`tenant acme and "globex" waited for zeus, as did trace-4bf92f35`},
		Processes: []profile.Process{{Name: "python3"}, {Name: "zeus-agent"}},
		Phases:    []profile.Phase{{Meta: map[string]json.RawMessage{"a": []byte(`["x\n/home/ann"]`), "b": []byte(`["b",1]`)}}},
	}
	run.Diagnosis.Findings = []profile.Finding{{Evidence: []profile.Evidence{{Path: "/attrs/tenant/acme/ttft_ms"}}}}
	f := Apply(run)

	all := string(testenv.Must(json.Marshal(run)))
	for _, private := range []string{"acme", "globex", "zeus", "4bf92f35", "/ann"} {
		if strings.Contains(all, private) {
			t.Errorf("%s is left in %s", private, all)
		}
	}
	for _, public := range []string{"m.gguf", "scope-7", "python3", "is over its quota", `["b",1]`, profile.Other} {
		if !strings.Contains(all, public) {
			t.Errorf("%s is missing from %s", public, all)
		}
	}
	tenant := run.Slowest[0].Attrs.Get("tenant")
	if run.Attrs["tenant"][tenant] == nil || len(run.Attrs["tenant"]) != 3 {
		t.Errorf("the request's tenant is %q, and the run's are %v", tenant, run.Attrs["tenant"])
	}
	if got := run.Diagnosis.Findings[0].Evidence[0].Path; got != "/attrs/tenant/"+tenant+"/ttft_ms" {
		t.Errorf("the evidence points to %s", got)
	}
	f.Request(&served)
	if served != run.Slowest[0] || run.Slowest[1].ParentID != served.ID {
		t.Errorf("read by itself the request is %+v, and within the run %+v", served, run.Slowest)
	}
}

func TestFirstErrorIsCutWhereverItIsQuoted(t *testing.T) {
	const message, want = "acme could not connect to zeus", "… could not connect to …"
	run := &profile.Run{
		Throughput: &profile.Throughput{FirstError: message},
		Attrs:      map[string]map[string]*profile.Throughput{"tenant": {"acme": {}}},
	}
	run.Diagnosis.Findings = []profile.Finding{{Summary: "the first: " + message}}
	Apply(run)
	if got := run.Diagnosis.Findings[0].Summary; run.Throughput.FirstError != want || got != "the first: "+want {
		t.Errorf("got %q and %q", run.Throughput.FirstError, got)
	}
}

func TestNilFilterChangesNothing(t *testing.T) {
	var f *Filter
	request := profile.Request{ID: "mine"}
	f.Request(&request)
	if request.ID != "mine" || f.Name("/home/ann") != "/home/ann" {
		t.Error("a nil Filter changed something")
	}
}
