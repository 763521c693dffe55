package procprofile

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// A statusLine shows live figures on the terminal's last row. It has the other
// rows scroll above that one, so the command's output need not pass through scope.
// A nil statusLine shows nothing.
type statusLine struct {
	to   *os.File
	stop func()

	mu   sync.Mutex
	rows int // the terminal's height when the row was taken, or 0
}

// showStatus redraws the line each second, as long as visible reports that the job
// is in the foreground. It returns nil if standard error is not a capable terminal.
func showStatus(snapshot func() *profile.Run, visible func() bool) *statusLine {
	kind := os.Getenv("TERM")
	if !term.IsTerminal(int(os.Stderr.Fd())) || kind == "" || kind == "dumb" {
		return nil
	}
	s := &statusLine{to: os.Stderr}
	last := snapshot()
	s.stop = guard.Repeat("the status line", guard.Warn, time.Second, func() {
		now := snapshot()
		if visible() && now.DurationS > last.DurationS {
			s.draw(status(last, now))
			last = now
		}
	})
	return s
}

// status words what happened between two snapshots.
func status(last, now *profile.Run) string {
	elapsed := now.DurationS - last.DurationS
	age := time.Duration(now.DurationS * float64(time.Second))
	parts := []string{"scope " + age.Round(time.Second).String()}
	if open := openGroups(now); len(open) > 0 {
		parts = append(parts, text.List(open))
	}
	if now.Throughput != nil {
		tokens := now.Throughput.OutputTokens
		if last.Throughput != nil {
			tokens -= last.Throughput.OutputTokens
		}
		parts = append(parts, text.Number(float64(max(tokens, 0))/elapsed)+" tokens/s")
	}
	if m := now.Total.Memory; m.RSSEndBytes != nil && m.RSSPeakBytes != nil {
		parts = append(parts, fmt.Sprintf("%s (peak %s)", text.Bytes(*m.RSSEndBytes), text.Bytes(*m.RSSPeakBytes)))
	}
	if now.Total.CPU.Seconds != nil && last.Total.CPU.Seconds != nil {
		used := *now.Total.CPU.Seconds - *last.Total.CPU.Seconds
		parts = append(parts, text.Cores(max(used, 0)/elapsed)+" cores")
	}
	if peak := figures.GPUPeak(&now.Total); peak != nil {
		parts = append(parts, "GPU peak "+text.Bytes(*peak))
	}
	return text.Printable(strings.Join(parts, " | "))
}

func openGroups(run *profile.Run) (names []string) {
	for _, name := range run.GroupNames() {
		if run.Groups[name].Open > 0 {
			names = append(names, name)
		}
	}
	return names
}

// The terminal's control sequences.
const (
	saveCursor    = "\x1b7"
	restoreCursor = "\x1b8"
	makeRoom      = "\x1bD\x1b[A" // down a row, scrolling if need be, and up again
	scrollAbove   = "\x1b[1;%dr"  // scroll only the rows down to this one
	scrollAll     = "\x1b[r"
	clearRow      = "\x1b[%d;1H\x1b[0m\x1b[2K"
	noWrap        = "\x1b[?7l"
	wrap          = "\x1b[?7h"
)

// draw makes one write, so that the command's output cannot land in the middle of it.
func (s *statusLine) draw(line string) {
	const fewestRows = 4
	s.mu.Lock()
	defer s.mu.Unlock()
	_, rows, err := term.GetSize(int(s.to.Fd()))
	if err != nil || rows < fewestRows {
		return
	}
	var takeRow string
	if rows != s.rows { // This happens the first time, and after a resize.
		takeRow = makeRoom + saveCursor + fmt.Sprintf(scrollAbove, rows-1) + restoreCursor
		s.rows = rows
	}
	fmt.Fprint(s.to, takeRow+saveCursor+fmt.Sprintf(clearRow, rows)+noWrap+line+wrap+restoreCursor)
}

// hide gives the row back, until the next draw.
func (s *statusLine) hide() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rows > 0 {
		fmt.Fprint(s.to, saveCursor+scrollAll+fmt.Sprintf(clearRow, s.rows)+restoreCursor)
		s.rows = 0
	}
}

// close stops the drawing, and gives the row back for good.
func (s *statusLine) close() {
	if s != nil {
		s.stop()
		s.hide()
	}
}
