package procprofile

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// A statusLine takes the terminal's last row, and has the others scroll above
// it, so that the command's output need not pass through scope.
type statusLine struct {
	to   *os.File
	stop func()

	mu   sync.Mutex
	rows int // of the terminal when the row was taken, or 0
}

// showStatus returns nil if standard error is not a terminal that can do that.
// visible reports whether the job has the terminal.
func showStatus(snapshot func() *profile.Run, visible func() bool) *statusLine {
	if !term.IsTerminal(int(os.Stderr.Fd())) || cmp.Or(os.Getenv("TERM"), "dumb") == "dumb" {
		return nil
	}
	s, last := &statusLine{to: os.Stderr}, snapshot()
	s.stop = guard.Every(time.Second, func() {
		if now := snapshot(); visible() && now.DurationS > last.DurationS {
			s.draw(status(last, now))
			last = now
		}
	})
	return s
}

// status words what happened between two snapshots.
func status(last, now *profile.Run) string {
	parts, elapsed := []string{"scope " + time.Duration(now.DurationS*1e9).Round(time.Second).String()}, now.DurationS-last.DurationS
	if open := slices.DeleteFunc(now.GroupNames(), func(name string) bool { return now.Groups[name].Open == 0 }); len(open) > 0 {
		parts = append(parts, text.List(open))
	}
	if t := now.Throughput; t != nil {
		tokens := t.OutputTokens - cmp.Or(last.Throughput, &profile.Throughput{}).OutputTokens
		parts = append(parts, text.Number(float64(max(tokens, 0))/elapsed)+" tokens/s")
	}
	if m := now.Total.Memory; m.RSSEndBytes != nil && m.RSSPeakBytes != nil {
		parts = append(parts, fmt.Sprintf("%s (peak %s)", text.Bytes(*m.RSSEndBytes), text.Bytes(*m.RSSPeakBytes)))
	}
	if used := now.Total.CPU.Seconds; used != nil && last.Total.CPU.Seconds != nil {
		parts = append(parts, text.Cores(max(*used-*last.Total.CPU.Seconds, 0)/elapsed)+" cores")
	}
	if peak := figures.GPUPeak(&now.Total); peak != nil {
		parts = append(parts, "GPU peak "+text.Bytes(*peak))
	}
	return text.Printable(strings.Join(parts, " | "))
}

// The terminal's controls.
const (
	saveCursor, restoreCursor = "\x1b7", "\x1b8"
	makeRoom                  = "\x1bD\x1b[A" // down a row, scrolling if need be, and up again
	scrollAbove, scrollAll    = "\x1b[1;%dr", "\x1b[r"
	clearRow                  = "\x1b[%d;1H\x1b[0m\x1b[2K"
	noWrap, wrap              = "\x1b[?7l", "\x1b[?7h"
)

func (s *statusLine) draw(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, rows, err := term.GetSize(int(s.to.Fd()))
	if err != nil || rows < 4 {
		return
	}
	var take string
	if rows != s.rows {
		take, s.rows = makeRoom+saveCursor+fmt.Sprintf(scrollAbove, rows-1)+restoreCursor, rows
	}
	fmt.Fprint(s.to, take+saveCursor+fmt.Sprintf(clearRow, rows)+noWrap+line+wrap+restoreCursor)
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

func (s *statusLine) close() {
	if s != nil {
		s.stop()
		s.hide()
	}
}
