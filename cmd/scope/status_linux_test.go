package main

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/scope/scope/internal/testkit/testenv"
)

// readUntil reads until all that has come matches a pattern.
func readUntil(from io.Reader, pattern string) {
	wanted := regexp.MustCompile(pattern)
	var seen []byte
	buf := make([]byte, 1000)
	for !wanted.Match(seen) {
		n := testenv.Must(from.Read(buf))
		seen = append(seen, buf[:n]...)
	}
}

func TestStatusLineTakesTheLastRowAndGivesItBack(t *testing.T) {
	cmd, _ := command(t, "run", "--quiet=false", "--", "sh", "-c", `printf 'de\033code\n' >> $SCOPE_MARKERS; read -r line`)
	cmd.Env = append(os.Environ(), "TERM=xterm")
	terminal := testenv.Must(pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80}))
	defer terminal.Close()
	// Rows 1 to 23 scroll, and row 24 has the line, with the phase's escape made harmless.
	readUntil(terminal, `\x1b\[1;23r.*\x1b\[24;1H.*scope \ds \| de\\x1bcode \| .*iB \(peak`)
	testenv.Must(io.WriteString(terminal, "\n"))
	rest, _ := io.ReadAll(terminal) // a terminal ends with an error
	testenv.Check(cmd.Wait())
	if _, after, ok := strings.Cut(string(rest), "\x1b[r"); !ok || !strings.Contains(after, "run: ok") {
		t.Errorf("the row was not given back before the summary: %q", rest)
	}
}
