package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"scope": main, "engine": engine})
}

// engine is an instrumented program. It profiles itself if given a directory.
func engine() {
	defer scope.Start(append(os.Args, "")[1]).Stop()
	scope.Phase("load").End()
	defer scope.Phase("decode", scope.Tokens(3)).End()
	timer := scope.NewTokenTimer()
	defer timer.End()
	for range 3 {
		timer.Token()
	}
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "cut": cut},
	})
}

// exits runs a command and checks its exit code: exits CODE COMMAND...
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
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
