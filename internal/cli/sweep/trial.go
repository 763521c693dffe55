package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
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
	grace      = 5 * time.Second
	readyEvery = 50 * time.Millisecond
	// lastWords is how long a process has to exit by itself: after its window, or
	// after a failure, which its exit explains better than a broken connection.
	lastWords = 500 * time.Millisecond
)

// A trial is one run of a case.
type trial struct {
	*Case
	dir  string
	tell func(string)
	hold bool

	fill *strings.Replacer
	log  *os.File
	dog  watchdog
}

var errExited = errors.New("it exited")

// run returns an error only if the sweep cannot go on.
func (t *trial) run(ctx context.Context) (*Result, error) {
	if err := t.prepare(); err != nil {
		return nil, err
	}
	defer t.log.Close()
	opts := procprofile.Options{Config: session.NewConfig(t.dir), Metrics: t.fill.Replace(t.Metrics), Tell: t.tell}
	cfg := &opts.Config
	cfg.Label, cfg.Model, cfg.Sampler.GPUs, cfg.Window, cfg.Single = t.Name, t.Model, t.GPUs, t.Window, true

	t.dog.Case = t.Case
	work := t.runCommand
	if t.Command == nil {
		work = t.runLoad
	}
	run, cause := work(ctx, opts)
	if ctx.Err() != nil {
		if !t.hold {
			setAside(t.dir)
		}
		return nil, ErrInterrupted
	}
	if refusal := (*loadgen.Refusal)(nil); errors.As(cause, &refusal) {
		t.tell(fmt.Sprintf("the server answered %v: %s", refusal, refusal.Said))
		if outOfMemory.MatchString(refusal.Said) {
			cause = fmt.Errorf("%w: the server said so, with %w", errMemory, refusal)
		}
	}
	return t.judge(run, cause), nil
}

func (t *trial) prepare() error {
	dir, err := filepath.Abs(t.dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err != nil {
		return err
	}
	if err := os.Remove(filepath.Join(dir, resultFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	port := 0
	if l, err := net.Listen("tcp", "127.0.0.1:0"); err == nil { // a command may need none
		port = l.Addr().(*net.TCPAddr).Port
		_ = l.Close()
	}
	t.fill = strings.NewReplacer(portMark, strconv.Itoa(port), dirMark, dir)
	path := filepath.Join(dir, logFile)
	_ = os.Rename(path, path+".previous") // there is seldom one
	t.log, err = os.OpenFile(path, os.O_CREATE|os.O_TRUNC|os.O_WRONLY|os.O_APPEND, 0o644)
	return err
}

func (t *trial) filled(list []string) []string {
	list = slices.Clone(list)
	for i := range list {
		list[i] = t.fill.Replace(list[i])
	}
	return list
}

// runCommand returns why the case was ended, if that was not the command's own doing.
func (t *trial) runCommand(ctx context.Context, opts procprofile.Options) (*profile.Run, error) {
	c := procprofile.Command{Args: t.filled(t.Command), Env: t.filled(t.Env), Marks: t.marks, Log: t.log, Grace: grace, Unmarked: t.Server != nil}
	if t.Server != nil && t.occupied(ctx) {
		return nil, fmt.Errorf("something else already answers at %s", t.fill.Replace(t.Server.URL))
	}
	if t.Server == nil && t.marks == nil {
		var added []string
		c.Marks, added = procprofile.Preset(c.Args)
		c.Args = append(c.Args, added...)
	}
	p, err := procprofile.Start(c, opts)
	if err != nil {
		return nil, err
	}
	ctx, end := t.limit(ctx)
	defer end(nil)
	go func() {
		<-p.Exited
		end(errExited)
	}()
	t.dog.session = p.Session
	stop := guard.Every(watchEvery, func() {
		if err := t.dog.check(); err != nil {
			end(err)
		}
	})
	if t.Server != nil {
		err = t.serve(ctx, p.Session)
	} else {
		select {
		case <-ctx.Done():
		case <-p.Recorder.WindowOver():
		}
		err = context.Cause(ctx)
	}
	stop()
	if ctx.Err() == nil && (err != nil || t.Server == nil) && guard.Wait(lastWords, p.Exited) {
		err = errExited
	}
	if err != nil && !errors.Is(err, errExited) {
		p.Fail(mask.Error(err))
	}
	p.Terminate()
	return p.Wait(), err
}

// occupied keeps a stranger at the server's address from being measured in its place.
func (t *trial) occupied(ctx context.Context) bool {
	l := loadgen.New(*t.Load, t.fill.Replace(t.Server.URL), nil)
	defer l.Close()
	err := l.Ready(ctx, t.Server.Ready)
	return err == nil || errors.As(err, new(*loadgen.Refusal))
}

func (t *trial) limit(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, end := context.WithCancelCause(ctx)
	if t.Timeout > 0 {
		timer := time.AfterFunc(t.Timeout, func() { end(fmt.Errorf("it ran past its timeout of %v", t.Timeout)) })
		context.AfterFunc(ctx, func() { timer.Stop() })
	}
	return ctx, end
}

// runLoad loads a server that is already up.
func (t *trial) runLoad(ctx context.Context, opts procprofile.Options) (*profile.Run, error) {
	join := procprofile.Remote
	if t.Server.PID != 0 {
		join = func(opts procprofile.Options) (*procprofile.Attachment, error) {
			return procprofile.Join(t.Server.PID, opts)
		}
	}
	a, err := join(opts)
	if err != nil {
		return nil, err
	}
	ctx, end := t.limit(ctx)
	defer end(nil)
	if err = t.serve(ctx, a.Session); err != nil {
		a.Fail(mask.Error(err))
	}
	return a.Close(), err
}

func (t *trial) serve(ctx context.Context, s *session.Session) error {
	url := t.fill.Replace(t.Server.URL)
	l := loadgen.New(*t.Load, url, s.Recorder)
	defer l.Close()
	defer s.Recorder.Mark("")
	if t.Command != nil {
		s.Recorder.Mark("load")
	}
	if err := t.awaitReady(ctx, l); err != nil {
		return err
	}
	if t.hold {
		s.Recorder.Mark("held")
		t.tell(fmt.Sprintf("%s is ready at %s; Ctrl-C stops it", t.Name, url))
		<-ctx.Done()
		return context.Cause(ctx)
	}
	t.dog.loaded.Store(true)
	l.FindModel(ctx)
	// The warm-up ends before the window opens, so that no request lies in both.
	if t.Window.Skip > 0 {
		s.Recorder.Mark("warmup")
		if err := l.Send(ctx, t.Window.Skip); err != nil {
			return err
		}
	}
	s.Recorder.Mark("serve")
	return l.Send(ctx, t.Window.Measure)
}

func (t *trial) awaitReady(ctx context.Context, l *loadgen.Load) error {
	patience, cancel := context.WithTimeout(ctx, t.Server.ReadyTimeout)
	defer cancel()
	var last error
	for told := false; ; {
		err := l.Ready(patience, t.Server.Ready)
		if err == nil {
			return nil
		}
		if patience.Err() == nil || last == nil {
			last = err
		}
		if refusal := (*loadgen.Refusal)(nil); errors.As(err, &refusal) && refusal.Status < 500 && !told {
			if t.Command == nil { // a server that is up need not have that path
				return nil
			}
			t.tell(fmt.Sprintf("waiting, though %s gives %v: server.ready names the path to ask", t.Server.Ready, refusal))
			told = true
		}
		if guard.Wait(readyEvery, patience.Done()) {
			return cmp.Or(context.Cause(ctx), fmt.Errorf("the server was not ready in %v: %s gave %w", t.Server.ReadyTimeout, t.Server.Ready, last))
		}
	}
}
