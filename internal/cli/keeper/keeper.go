// Package keeper makes sure that a command does not depend on scope staying alive.
//
// To find marks in a command's output, someone must read that output through a pipe.
// If that were scope, killing scope would break the pipe and kill the command. So
// package procprofile starts a second, small process, called the keeper. It passes
// the output on, and only tells scope which lines matched. If scope dies, the keeper
// goes on passing output until the command ends, and retires the file of markers.
//
// The keeper is scope's own executable under another name. scope sends it orders on
// its standard input, and it sends reports on its standard output, both as JSON.
// This file is scope's side; serve.go is the keeper's.
package keeper

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/scope/scope/internal/cli/markerfile"
	"github.com/scope/scope/internal/guard"
)

const (
	// startLimit is how long the keeper may take to start.
	startLimit = 5 * time.Second
	// exitWait is how long Close waits for it to exit.
	exitWait = 100 * time.Millisecond
)

// A Config says what a keeper is to do.
type Config struct {
	// Outputs are the command's streams that must be read.
	Outputs []Output
	// Patterns are regular expressions. A line is reported for the first that it matches.
	Patterns []string
	// MarkerFile is the path of the file of markers, or "".
	MarkerFile string
}

// An Output is one of the command's streams.
type Output struct {
	// To is where it goes.
	To *os.File `json:"-"`
	// Tail keeps its last lines.
	Tail bool
}

// A Match is a line of output that matched a pattern.
type Match struct {
	// Pattern is a position in Config.Patterns.
	Pattern int
	// Groups holds the text of the pattern's named groups. That of groups with the
	// same name is joined.
	Groups map[string]string
	// At is when the line was read, on the markers' clock.
	At int64
}

// A Summary is what the keeper has to say once the command has exited.
type Summary struct {
	// Tail holds the last lines of the Output that asked for them, not yet masked.
	Tail []string
	// Dropped counts the matches that scope did not take in time.
	Dropped int
}

// An order goes from scope to the keeper, after the Config. It is either of its fields.
type order struct {
	Group  int  `json:",omitzero"` // the command's process group, as Orphan.Retire takes it
	Exited bool `json:",omitzero"` // the command has exited
}

// A report goes from the keeper to scope. The first is empty, and means "ready".
type report struct {
	Match   *Match   `json:",omitzero"`
	Summary *Summary `json:",omitzero"`
}

// A Keeper is scope's handle on the keeper.
type Keeper struct {
	// Streams holds, for each Output, the file that the command must write to.
	Streams []*os.File
	// Err, if set, says why the keeper runs inside scope, and would die with it.
	Err error

	orders  io.WriteCloser
	reports *json.Decoder
	summary *Summary
	done    <-chan struct{} // closed when the last report has been read
	exited  <-chan struct{}
}

// Start starts a keeper, and returns when it is ready.
func Start(cfg Config) (*Keeper, error) {
	k := &Keeper{}
	var sources []*os.File
	for _, out := range cfg.Outputs {
		source, stream, err := openStream(out.To)
		if err != nil {
			closeAll(sources)
			closeAll(k.Streams)
			return nil, err
		}
		sources = append(sources, source)
		k.Streams = append(k.Streams, stream)
	}

	k.Err = k.startProcess(cfg, sources)
	if k.Err == nil {
		closeAll(sources) // The keeper has its own copies.
		return k, nil
	}
	return k, k.startInside(cfg, sources)
}

// openStream gives the command a terminal if its output goes to one, so that it
// buffers and colours that output as it would have without scope.
func openStream(to *os.File) (source, stream *os.File, err error) {
	if !term.IsTerminal(int(to.Fd())) {
		return os.Pipe()
	}
	source, stream, err = pty.Open()
	if err != nil {
		return os.Pipe()
	}
	// Either can fail without harm to the output.
	_ = pty.InheritSize(to, stream)
	_, _ = term.MakeRaw(int(stream.Fd())) // Otherwise each newline is translated twice.
	return source, stream, nil
}

// startInside runs the keeper's code on goroutines, where it cannot have a process.
func (k *Keeper) startInside(cfg Config, sources []*os.File) error {
	ordersIn, ordersOut := io.Pipe()
	reportsIn, reportsOut := io.Pipe()
	k.exited = guard.Go("passing on the command's output", guard.Warn, func() {
		defer reportsOut.Close()
		defer ordersIn.Close()
		serve(ordersIn, reportsOut, func(i int) *stream { return &stream{from: sources[i], to: cfg.Outputs[i].To} })
	})
	return k.connect(cfg, ordersOut, reportsIn)
}

// connect sends the Config, and waits for the keeper to be ready.
func (k *Keeper) connect(cfg Config, orders io.WriteCloser, reports io.Reader) error {
	k.orders = orders
	k.reports = json.NewDecoder(reports)
	err := json.NewEncoder(orders).Encode(cfg)
	if err == nil {
		err = k.reports.Decode(&report{})
	}
	if err != nil {
		return errors.Join(fmt.Errorf("the keeper did not answer: %w", err), orders.Close())
	}
	return nil
}

// Expect must come just before the command is started. Until then, the keeper can
// remove the file of markers at once if scope dies.
func (k *Keeper) Expect() { k.send(order{Group: markerfile.UnknownGroup}) }

// Follow tells the keeper the process group of the command, or 0 if that could not be
// started. It then calls each for every match, on a goroutine of its own, until Finish.
func (k *Keeper) Follow(group int, note func(string), each func(Match)) {
	closeAll(k.Streams) // The command has its own copies.
	k.send(order{Group: group})
	k.done = guard.Go("reading marks", note, func() {
		for k.summary == nil {
			var r report
			if k.reports.Decode(&r) != nil {
				return
			}
			if r.Match != nil {
				each(*r.Match)
			}
			k.summary = r.Summary
		}
	})
}

// Finish is for when the command has exited. It returns once the last of the output
// has been passed on. ok is false if the keeper had died.
func (k *Keeper) Finish() (summary Summary, ok bool) {
	k.send(order{Exited: true})
	<-k.done
	if k.summary == nil {
		return Summary{}, false
	}
	return *k.summary, true
}

// Close lets the keeper go, as scope's death would. It stays for as long as
// processes that outlive the command need it.
func (k *Keeper) Close() {
	_ = k.orders.Close() // Every order has been answered.
	// Usually it exits at once. Reaping it leaves no zombie in a container without an init.
	guard.Wait(exitWait, k.exited)
}

func (k *Keeper) send(o order) {
	_ = json.NewEncoder(k.orders).Encode(o) // Finish tells if the keeper is gone.
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close() // Nothing was written through it.
	}
}
