package procprofile

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"strings"

	"github.com/scope/scope/internal/cli/keeper"
	"github.com/scope/scope/internal/cli/markerfile"
	"github.com/scope/scope/internal/format/marker"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/phase"
)

// A listener is all that scope hears from the command: its markers, and its output.
// The command depends on none of it, so scope can die at any time.
//
// Its methods are called in the order in which they stand here.
type listener struct {
	marks  []Mark
	file   *markerfile.File // nil if the command gets none
	keeper *keeper.Keeper   // nil if there is nothing for one to do
	notes  []string         // trouble from before there was a profile
	feed   *feed
	group  int // the command's process group, once it has started
}

// newListener gives cmd its streams and its file of markers. It comes before the
// profile, so that the time that it takes is not counted.
func newListener(cmd *exec.Cmd, c Command) *listener {
	l := &listener{marks: c.Marks}
	var cfg keeper.Config
	if !c.Unmarked {
		file, err := markerfile.Create()
		if err != nil {
			l.notes = append(l.notes, "markers are not read: "+mask.Error(err))
		} else {
			l.file = file
			cfg.MarkerFile = file.Path
		}
	}
	// Even an empty value is set, to hide that of any scope further out.
	cmd.Env = append(cmd.Env, marker.Variable+"="+cfg.MarkerFile)

	// A stream that need not be read goes straight to its destination.
	stdout := cmp.Or(c.Log, os.Stdout)
	stderr := cmp.Or(c.Log, os.Stderr)
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	if len(c.Marks) > 0 || c.KeepStderr {
		cfg.Outputs = append(cfg.Outputs, keeper.Output{To: stderr, Tail: c.KeepStderr})
	}
	if len(c.Marks) > 0 {
		cfg.Outputs = append(cfg.Outputs, keeper.Output{To: stdout})
	}
	for _, mark := range c.Marks {
		cfg.Patterns = append(cfg.Patterns, mark.pattern)
	}
	if cfg.MarkerFile != "" || len(cfg.Outputs) > 0 {
		l.startKeeper(cmd, cfg)
	}
	return l
}

func (l *listener) startKeeper(cmd *exec.Cmd, cfg keeper.Config) {
	k, err := keeper.Start(cfg)
	if err != nil {
		l.notes = append(l.notes, "the command's output is not read: "+mask.Error(err))
		return
	}
	if k.Err != nil && !errors.Is(k.Err, errors.ErrUnsupported) && len(k.Streams) > 0 {
		l.notes = append(l.notes, "the command's output passed through scope itself, so killing scope could have ended the command: "+mask.Error(k.Err))
	}
	l.keeper = k
	if len(k.Streams) > 0 {
		cmd.Stderr = k.Streams[0]
	}
	if len(k.Streams) > 1 {
		cmd.Stdout = k.Streams[1]
	}
}

// feedInto applies markers to r from now on. The command must be started next.
func (l *listener) feedInto(r *phase.Recorder) {
	l.feed = newFeed(r)
	for _, note := range l.notes {
		l.feed.note(note)
	}
	if l.file != nil {
		l.file.Follow(markerfile.Handler{Line: l.feed.line, Lost: l.feed.mayHaveLost, Note: l.feed.note})
	}
	if l.keeper != nil {
		l.keeper.Expect()
	}
}

// started applies marks from now on. pid is the command's, or 0 if it did not start.
func (l *listener) started(pid int) {
	l.group = pid
	if l.keeper != nil {
		l.keeper.Follow(pid, l.feed.note, func(m keeper.Match) { l.feed.mark(l.marks[m.Pattern], m) })
	}
}

// finish takes in the last of what the command said. It returns the end of its
// standard error, masked, if that was asked for.
func (l *listener) finish() (stderrTail string) {
	if l.file != nil {
		l.file.Drain() // The output can take a while, and the last markers should not wait.
	}
	if l.keeper != nil {
		stderrTail = l.finishOutput()
	}
	if l.file != nil {
		l.file.Close()
	}
	l.feed.close()
	return stderrTail
}

func (l *listener) finishOutput() (stderrTail string) {
	summary, ok := l.keeper.Finish()
	if !ok && len(l.keeper.Streams) > 0 {
		l.feed.note("the process that passed the command's output on was killed, so output and marks are missing from then on")
	}
	if summary.Dropped > 0 {
		l.feed.note("scope fell behind the command's output and missed " + text.Count(summary.Dropped, "mark") + ", so phases are missing or too long")
	}
	for i, line := range summary.Tail {
		summary.Tail[i] = mask.Text(line)
	}
	return strings.Join(summary.Tail, "\n")
}

// close frees what is left. The command must have been reaped. If some of its
// processes still run, the keeper removes the file of markers after them.
func (l *listener) close() {
	if l.file != nil {
		markerfile.Remove(l.file.Path, l.group)
	}
	if l.keeper != nil {
		l.keeper.Close()
	}
}

// abandon takes the place of the last three if the command will not run.
func (l *listener) abandon() {
	if l.feed == nil {
		l.feed = newFeed(phase.NewRecorder(nil))
	}
	l.started(0)
	l.finish()
	l.close()
}
