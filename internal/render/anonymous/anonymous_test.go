package anonymous

import (
	"testing"

	"github.com/scope/scope/profile"
)

func TestName(t *testing.T) {
	f := Apply(&profile.Run{Host: profile.Host{Hostname: "cpu.lab.example"}, Model: &profile.Model{Path: "/my models/a.gguf"}})
	if !f.tells([]byte(`{"a":["x\n/home/ann"]}`)) || f.tells([]byte(`{"a":["b",1]}`)) {
		t.Error("only meta with a path in it should be dropped")
	}
	for _, c := range [][2]string{
		{"open /home/ann/m.gguf: no such file", "open …/m.gguf: no such file"},
		{"in /home/ann", "in …"},
		{`C:\Users\ann\m.gguf`, "…/m.gguf"},
		{"ann/models/m.gguf", "…/m.gguf (2)"},
		{"read /my models/a.gguf", "read …/a.gguf"},
		{"dial tcp 10.1.2.3:80, then db.corp.example:5432", "dial tcp …, then …"},
		{"Get http://inner/metrics failed", "Get … failed"},
		{"on cpu.lab.example and cpu", "on … and …"},
		{"`/home/carol/x` <\\\\srv\\x> box7:8000 2001:db8::7 cpu_log", "`…` <…> … … …_log"},
		{"std::vector and llama3:8b", "std::vector and llama3:8b"},
		{"GPU-12ab34,1", "…,1"},
		{"3.5 tokens/s at 1/2 of org/model-7B", "3.5 tokens/s at 1/2 of org/model-7B"},
	} {
		if got := f.Name(c[0]); got != c[1] {
			t.Errorf("%q gave %q, want %q", c[0], got, c[1])
		}
	}
}
