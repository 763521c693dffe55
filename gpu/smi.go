package gpu

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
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
	// smiPeriodMS is how often nvidia-smi prints a row for each card.
	smiPeriodMS = "100"
	// smiPatience is how long nvidia-smi may take to print its first row.
	smiPatience = 30 * time.Second
	// smiPause is longer than any pause between the rows of one round.
	smiPause = 250 * time.Millisecond
	// smiRowAge is how long before its arrival a row is taken to have been read.
	// It keeps the row from counting toward a phase that began since.
	smiRowAge = 50 * time.Millisecond
	// smiExitWait is how long a killed nvidia-smi is waited for. One that is
	// stuck in the driver is reaped later.
	smiExitWait = 100 * time.Millisecond
	maxSMICards = 64
)

var errSilent = errors.New("it printed nothing for 30 s")

// An smi is one nvidia-smi process that prints a row for each card, again and
// again. Launching one for each reading would take most of a second.
type smi struct {
	fields []string
	cmd    *exec.Cmd
	// rows tells discover of each row: true if it was a new card's.
	rows chan bool
	// done is closed when the process has ended.
	done <-chan struct{}

	mu    sync.Mutex
	cards []*smiCard
	// message is what it printed after its last row, which may say why it ended.
	message string
	// ended is why it ended, and nil while it runs.
	ended     error
	toldEnded bool
}

// An smiCard holds one card's latest row until it is read. The fields that
// change are guarded by the smi's mutex.
type smiCard struct {
	smi  *smi
	info profile.Device

	values profile.Values
	readAt time.Time
	notes  []string
}

func (s *Set) openSMI() ([]Device, error) {
	path, err := exec.LookPath("nvidia-smi")
	if err != nil {
		return nil, errors.New("nvidia-smi is not on PATH")
	}
	devices, err := s.querySMI(path, smiFields)
	if err != nil && !errors.Is(err, errSilent) {
		// One field that the driver does not know fails the whole query.
		devices, err = s.querySMI(path, smiCoreFields)
	}
	if err != nil {
		return nil, fmt.Errorf("nvidia-smi failed: %w", err)
	}
	return devices, nil
}

// querySMI starts nvidia-smi, and leaves it running if it lists any card.
func (s *Set) querySMI(path string, fields []string) ([]Device, error) {
	p := &smi{fields: fields, rows: make(chan bool, maxSMICards+1)}
	if err := p.start(path); err != nil {
		return nil, err
	}
	p.discover()

	p.mu.Lock()
	devices := asDevices(p.cards)
	ended := p.ended
	p.mu.Unlock()

	if devices == nil {
		p.stop()
		return nil, cmp.Or(ended, errSilent)
	}
	s.closers = append(s.closers, p.stop)
	return devices, nil
}

func (p *smi) start(path string) error {
	p.cmd = exec.Command(path, "--query-gpu="+strings.Join(p.fields, ","), "--format=csv,noheader,nounits", "-lms", smiPeriodMS)
	p.cmd.SysProcAttr = dieWithParent()
	out, err := p.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	p.cmd.Stderr = p.cmd.Stdout

	started := make(chan error, 1)
	onPanic := func(note string) { p.end(errors.New(note)) }
	p.done = guard.Go("reading nvidia-smi", onPanic, func() {
		// Linux kills the child when the thread that started it ends, so this
		// goroutine keeps that thread for as long as the child runs.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		forget, err := procfs.StartHelper(p.cmd)
		started <- err
		if err == nil {
			defer forget()
			p.follow(out)
		}
	})
	return <-started
}

// follow takes the process's output until it ends.
func (p *smi) follow(out io.Reader) {
	lines := bufio.NewScanner(out)
	for lines.Scan() {
		p.take(lines.Text())
	}
	// nvidia-smi may still be running, if it has only closed its output or written too long a line.
	kill(p.cmd.Process)
	p.end(p.cmd.Wait())
}

// discover waits until each card has had one row, which is when a card comes
// round again or the rows pause.
func (p *smi) discover() {
	timer := time.NewTimer(smiPatience)
	defer timer.Stop()
	for {
		select {
		case isNewCard := <-p.rows:
			if !isNewCard {
				return
			}
			timer.Reset(smiPause)
		case <-p.done:
			return
		case <-timer.C:
			return
		}
	}
}

func (p *smi) stop() {
	select {
	case <-p.done:
	default:
		kill(p.cmd.Process)
		guard.Wait(smiExitWait, p.done)
	}
}

// end records why the process ended. Its own last words are the best reason.
func (p *smi) end(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.message != "":
		p.ended = errors.New(p.message)
	case err != nil:
		p.ended = err
	default:
		p.ended = errors.New("it exited")
	}
}

// take handles one line of output.
func (p *smi) take(line string) {
	row := parseSMIRow(p.fields, line)
	p.mu.Lock()
	defer p.mu.Unlock()
	if row == nil {
		if message := strings.TrimSpace(line); message != "" {
			p.message = text.Clip(message, 200)
		}
		return
	}
	p.message = ""

	values, missing := row.values()
	i := slices.IndexFunc(p.cards, func(c *smiCard) bool { return c.info.UUID == row["uuid"] })
	isNewCard := i < 0
	if isNewCard {
		if len(p.cards) == maxSMICards {
			return
		}
		i = len(p.cards)
		p.cards = append(p.cards, p.newCard(row, missing))
	}
	p.cards[i].values = values
	p.cards[i].readAt = time.Now().Add(-smiRowAge)

	// Nobody listens once the cards are known, and then the channel stays full.
	select {
	case p.rows <- isNewCard:
	default:
	}
}

func (p *smi) newCard(row smiRow, missing []string) *smiCard {
	card := &smiCard{smi: p, info: row.describe()}
	if len(missing) > 0 {
		card.notes = []string{fmt.Sprintf("nvidia-smi has no figure on %s for %s", card.info.Name, strings.Join(missing, ", "))}
	}
	return card
}

func (c *smiCard) Info() profile.Device { return c.info }

func (c *smiCard) Lanes() []Lane { return []Lane{Fast} }

// Read gives each row once, so that a silent nvidia-smi leaves a gap and not a
// stale value.
func (c *smiCard) Read(_ Lane, r *Reading) {
	p := c.smi
	p.mu.Lock()
	defer p.mu.Unlock()
	r.From = c.readAt
	r.Values = append(r.Values, c.values...)
	r.Notes = append(r.Notes, c.notes...)
	c.values = nil
	c.notes = nil
	if p.ended != nil && !p.toldEnded {
		p.toldEnded = true
		r.note(fmt.Sprintf("nvidia-smi ended during the run (%v); GPU figures end there", p.ended))
	}
}
