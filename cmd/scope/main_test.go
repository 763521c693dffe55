package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/fakeserver"
	"github.com/scope/scope/internal/testkit/testenv"
)

func TestMain(m *testing.M) {
	// The test binary is on PATH under each of these names.
	testscript.Main(m, map[string]func(){
		"scope":      main,
		"engine":     instrumented,
		"stepper":    stepper,
		"leaky":      leaky,
		"fakeserver": fakeserver.Main,
	})
}

// instrumented is an instrumented program. It profiles itself if given a directory.
func instrumented() {
	dir := ""
	if len(os.Args) > 1 {
		dir = os.Args[1]
	}
	defer scope.Start(dir).Stop()
	scope.Phase("load").End()
	defer scope.Phase("decode", scope.Tokens(3)).End()
	timer := scope.NewTokenTimer()
	defer timer.End()
	for range 3 {
		timer.Token()
	}
}

// stepper takes steps of 10 tokens until it is stopped.
func stepper() {
	for {
		span := scope.Phase("step", scope.Tokens(10))
		time.Sleep(5 * time.Millisecond)
		span.End()
	}
}

// TestScripts runs the transcripts in testdata, which can use the commands below.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "cut": cut, "figure": figure},
	})
}

// exits runs a command and checks its exit code: exits CODE COMMAND...
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	var exit *exec.ExitError
	if errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// cut takes bytes off the end of a file: cut N FILE
func cut(ts *testscript.TestScript, _ bool, args []string) {
	size := len(ts.ReadFile(args[1])) - testenv.Must(strconv.Atoi(args[0]))
	ts.Check(os.Truncate(ts.MkAbs(args[1]), int64(size)))
}

// figure checks a value of out/run.json: figure PATH VALUE, or figure PATH LEAST MOST
func figure(ts *testscript.TestScript, _ bool, args []string) {
	var node any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("out/run.json")), &node))
	for key := range strings.SplitSeq(args[0], ".") {
		if list, ok := node.([]any); ok {
			node = list[testenv.Must(strconv.Atoi(key))]
		} else {
			object, _ := node.(map[string]any)
			node = object[key]
		}
	}
	ok := fmt.Sprint(node) == args[1]
	if n, isNumber := node.(float64); isNumber && len(args) == 3 {
		least := testenv.Must(strconv.ParseFloat(args[1], 64))
		most := testenv.Must(strconv.ParseFloat(args[2], 64))
		ok = least <= n && n <= most
	}
	if !ok {
		ts.Fatalf("%s is %v, want %v", args[0], node, args[1:])
	}
}

// leaky reports the errors and the Meta that its environment gives it.
func leaky() {
	p := scope.Start(os.Getenv("LEAKY_DIR"))
	defer p.Stop()
	scope.Phase("load", scope.Meta("settings", json.RawMessage(os.Getenv("LEAKY_META")))).End()
	for message := range strings.SplitSeq(os.Getenv("LEAKY_ERRORS"), "\n") {
		scope.NewTokenTimer().Fail(errors.New(message))
		p.Fail(errors.New(message))
	}
}
