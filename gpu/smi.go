package gpu

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/system/procfs"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const (
	smiPeriod = "100" // ms
	// smiPatience is how long nvidia-smi may take to print its first row.
	smiPatience = 30 * time.Second
	// smiRound is longer than any pause between the rows of one round.
	smiRound = 250 * time.Millisecond
	maxCards = 64
)

// An smi is one nvidia-smi that prints a row for each card, again and again.
// Launching one for each reading would take most of a second.
type smi struct {
	fields []string
	cmd    *exec.Cmd
	row    chan struct{} // a row was read
	round  chan struct{} // closed when a card has come round again
	done   <-chan struct{}

	mu      sync.Mutex
	cards   []*smiCard
	rounded bool
	message string // its last line that was not a row
	ended   error
	told    bool
}

type smiCard struct {
	smi    *smi
	info   profile.Device
	values profile.Values // not yet read
	at     time.Time
	notes  []string
}

func (s *Set) openSMI() (devices []Device, err error) {
	path, err := exec.LookPath("nvidia-smi")
	if err != nil {
		return nil, errors.New("nvidia-smi is not on PATH")
	}
	// One field that the driver does not know fails the whole query.
	for _, fields := range [][]string{smiFields, smiCoreFields} {
		p := &smi{fields: fields, row: make(chan struct{}, 1), round: make(chan struct{})}
		if err = p.start(path); err != nil {
			break
		}
		if devices, err = p.discover(); err == nil {
			s.closers = append(s.closers, p.stop)
			return devices, nil
		}
		if p.stop(); errors.Is(err, errSilent) {
			break
		}
	}
	return nil, fmt.Errorf("nvidia-smi failed: %w", err)
}

func (p *smi) start(path string) error {
	p.cmd = exec.Command(path, "--query-gpu="+strings.Join(p.fields, ","), "--format=csv,noheader,nounits", "-lms", smiPeriod)
	p.cmd.SysProcAttr = dieWithParent()
	out, err := p.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	p.cmd.Stderr = p.cmd.Stdout
	started := make(chan error, 1)
	p.done = guard.Go("reading nvidia-smi", func(note string) { p.end(errors.New(note)) }, func() {
		// The child dies with the thread that started it, so that must outlive it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		forget, err := procfs.StartHelper(p.cmd)
		if started <- err; err != nil {
			return
		}
		defer forget()
		for lines := bufio.NewScanner(out); lines.Scan(); {
			p.take(lines.Text())
		}
		kill(p.cmd.Process) // in case it only closed its output, or wrote an endless line
		p.end(p.cmd.Wait())
	})
	return <-started
}

func (p *smi) stop() {
	select {
	case <-p.done:
	default:
		kill(p.cmd.Process)
		guard.Wait(100*time.Millisecond, p.done) // one stuck in the driver is reaped later
	}
}

func (p *smi) end(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended = errors.New("it exited"); p.message != "" {
		p.ended = errors.New(p.message)
	} else if err != nil {
		p.ended = err
	}
}

func (p *smi) take(line string) {
	info, values, missing, ok := parseSMIRow(p.fields, line)
	p.mu.Lock()
	defer p.mu.Unlock()
	if !ok {
		if line = strings.TrimSpace(line); line != "" {
			p.message = text.Clip(line, 200)
		}
		return
	}
	i := slices.IndexFunc(p.cards, func(c *smiCard) bool { return c.info.UUID == info.UUID })
	switch {
	case i >= 0 && !p.rounded:
		p.rounded = true
		close(p.round)
	case i < 0 && len(p.cards) == maxCards:
		return
	case i < 0:
		i, p.cards = len(p.cards), append(p.cards, &smiCard{smi: p, info: info})
		if len(missing) > 0 {
			p.cards[i].notes = []string{fmt.Sprintf("nvidia-smi has no figure on %s for %s", info.Name, strings.Join(missing, ", "))}
		}
	}
	// A row was read some time before it arrives, and must not count toward a phase that began since.
	const age = 50 * time.Millisecond
	p.cards[i].values, p.cards[i].at, p.message = values, time.Now().Add(-age), ""
	select {
	case p.row <- struct{}{}:
	default:
	}
}

var errSilent = errors.New("it printed nothing for 30 s")

// discover waits for one row of each card.
func (p *smi) discover() (devices []Device, err error) {
	timer := time.NewTimer(smiPatience)
	defer timer.Stop()
	for waiting := true; waiting; {
		waiting = false
		select {
		case <-p.row:
			waiting = true
			timer.Reset(smiRound)
		case <-p.round:
		case <-p.done:
		case <-timer.C:
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.cards {
		devices = append(devices, c)
	}
	if devices == nil {
		return nil, cmp.Or(p.ended, errSilent)
	}
	return devices, nil
}

func (c *smiCard) Info() profile.Device { return c.info }

func (c *smiCard) Lanes() []Lane { return []Lane{Fast} }

// Read gives each row once, so a silent nvidia-smi leaves a gap and not a stale value.
func (c *smiCard) Read(_ Lane, r *Reading) {
	p := c.smi
	p.mu.Lock()
	defer p.mu.Unlock()
	r.From, r.Values, r.Notes = c.at, append(r.Values, c.values...), append(r.Notes, c.notes...)
	c.values, c.notes = nil, nil
	if p.ended != nil && !p.told {
		p.told = true
		r.Notes = append(r.Notes, fmt.Sprintf("nvidia-smi ended during the run (%v); GPU figures end there", p.ended))
	}
}
