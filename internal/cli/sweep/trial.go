package sweep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/scope/scope/internal/cli/loadgen"
	"github.com/scope/scope/internal/cli/procprofile"
	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/profile"
)

const (
	// grace is the time from SIGTERM to SIGKILL.
	grace = 5 * time.Second
	// lastWords is how long a process has to exit by itself: after its window, or
	// after a failure, which its exit explains better than a broken connection does.
	lastWords = 500 * time.Millisecond
)

// A trial is one run of a case.
type trial struct {
	*Case
	dir  string
	tell func(string)
	// hold keeps the server up with no load, until the context ends.
	hold bool

	// placeholders fills in {port} and {dir}.
	placeholders *strings.Replacer
	log          *os.File
	dog          watchdog
}

// errExited ends a trial whose command has exited, for better or worse.
var errExited = errors.New("it exited")

// run returns an error only if the sweep cannot go on. A case that fails has a Result.
func (t *trial) run(ctx context.Context) (*Result, error) {
	if err := t.prepare(); err != nil {
		return nil, err
	}
	defer t.log.Close()
	work := t.runCommand
	if t.Command == nil {
		work = t.runLoad
	}
	run, ended := work(ctx)
	if ctx.Err() != nil {
		if !t.hold {
			setAside(t.dir)
		}
		return nil, ErrInterrupted
	}
	var refusal *loadgen.Refusal
	if errors.As(ended, &refusal) {
		// What a server says may quote a prompt, so it is shown but not stored.
		t.tell(fmt.Sprintf("the server answered %v: %s", refusal, mask.Text(refusal.Said)))
		if outOfMemoryIn(refusal.Said) != "" {
			ended = fmt.Errorf("%w: the server said so, with %w", errMemory, refusal)
		}
	}
	return t.judge(run, ended), nil
}

// prepare readies the trial's folder, port and log.
func (t *trial) prepare() error {
	dir, err := filepath.Abs(t.dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// An older result must not vouch for this run if it is cut short.
	if err := os.Remove(filepath.Join(dir, resultFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	t.placeholders = strings.NewReplacer(portMark, strconv.Itoa(freePort()), dirMark, dir)
	t.dog.Case = t.Case
	t.log, err = createLog(dir)
	return err
}

// freePort returns 0 if there is none, since the command may not need one.
func freePort() int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func (t *trial) filled(list []string) (filled []string) {
	for _, item := range list {
		filled = append(filled, t.placeholders.Replace(item))
	}
	return filled
}

func (t *trial) options() procprofile.Options {
	cfg := session.NewConfig(t.dir)
	cfg.Label = t.Name
	cfg.Model = t.Model
	cfg.Sampler.GPUs = t.GPUs
	cfg.Window = t.Window
	cfg.Single = true
	return procprofile.Options{
		Config:             cfg,
		Metrics:            t.placeholders.Replace(t.Metrics),
		MetricsKeyVariable: t.MetricsKeyVariable,
		Tell:               t.tell,
	}
}

func (t *trial) command() procprofile.Command {
	c := procprofile.Command{
		Args:     t.filled(t.Command),
		Env:      t.filled(t.Env),
		Marks:    t.marks,
		Log:      t.log,
		Grace:    grace,
		Unmarked: t.Server != nil, // The load times the requests, which would count twice.
	}
	if t.Server == nil && t.marks == nil {
		marks, flags := procprofile.Preset(c.Args)
		c.Marks = marks
		c.Args = append(c.Args, flags...)
	}
	return c
}

// runCommand runs the case's command. It returns why that was ended, or nil if
// the work that the case asked for was done.
func (t *trial) runCommand(ctx context.Context) (*profile.Run, error) {
	if t.Server != nil && t.occupied(ctx) {
		return nil, fmt.Errorf("something else already answers at %s", t.serverURL())
	}
	p, err := procprofile.Start(t.command(), t.options())
	if err != nil {
		return nil, err
	}
	ctx, end := t.withTimeout(ctx)
	defer end(nil)
	go func() {
		<-p.Exited
		end(errExited)
	}()
	stopWatching := t.dog.start(p.Session, end)
	if t.Server != nil {
		err = t.serve(ctx, p.Session)
	} else {
		select {
		case <-ctx.Done():
		case <-p.Recorder.WindowOver():
		}
		err = context.Cause(ctx)
	}
	stopWatching()

	mayExit := ctx.Err() == nil && (err != nil || t.Server == nil)
	if mayExit && guard.Wait(lastWords, p.Exited) {
		err = errExited
	}
	if err != nil && !errors.Is(err, errExited) {
		p.Fail(mask.Error(err))
	}
	p.Terminate()
	return p.Wait(), err
}

// runLoad sends the load to a server that is already up.
func (t *trial) runLoad(ctx context.Context) (*profile.Run, error) {
	a, err := t.attach()
	if err != nil {
		return nil, err
	}
	ctx, end := t.withTimeout(ctx)
	defer end(nil)
	err = t.serve(ctx, a.Session)
	if err != nil {
		a.Fail(mask.Error(err))
	}
	return a.Close(), err
}

func (t *trial) attach() (*procprofile.Attachment, error) {
	if t.Server.PID == 0 {
		return procprofile.Remote(t.options())
	}
	return procprofile.Join(t.Server.PID, t.options())
}

// withTimeout returns a context that ends at the case's timeout, or when end gives a reason.
func (t *trial) withTimeout(parent context.Context) (ctx context.Context, end context.CancelCauseFunc) {
	ctx, end = context.WithCancelCause(parent)
	if t.Timeout > 0 {
		timer := time.AfterFunc(t.Timeout, func() {
			end(fmt.Errorf("it ran past its timeout of %v", t.Timeout))
		})
		context.AfterFunc(ctx, func() { timer.Stop() })
	}
	return ctx, end
}
