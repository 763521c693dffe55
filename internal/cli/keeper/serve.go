package keeper

import (
	"encoding/json"
	"io"
	"regexp"
	"sync"
	"time"

	"github.com/scope/scope/internal/cli/markerfile"
	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/text"
)

const (
	tailLines   = 40
	maxTailLine = 4096
	// maxGroupText bounds the text of a named group.
	maxGroupText = 100
	// maxQueued bounds the matches that wait for scope.
	maxQueued = 16384
	// maxQueueWait is how long a full queue may hold up the output. It lets scope
	// catch up with a burst. If scope is paused, it is waited for only once.
	maxQueueWait = 250 * time.Millisecond
)

// A server is the state of the keeper.
type server struct {
	patterns  []*regexp.Regexp
	queue     chan report
	exited    chan struct{} // closed when scope says that the command has exited
	scopeGone chan struct{}

	mu       sync.Mutex
	summary  Summary
	dropping bool // the last match was dropped
}

// serve is the keeper's whole life. open returns the stream of each Output.
func serve(orders io.Reader, reports io.Writer, open func(i int) *stream) {
	decoder := json.NewDecoder(orders)
	var cfg Config
	if decoder.Decode(&cfg) != nil {
		return // scope died before it started the command.
	}
	s := &server{queue: make(chan report, maxQueued), exited: make(chan struct{}), scopeGone: make(chan struct{})}
	for _, pattern := range cfg.Patterns {
		s.patterns = append(s.patterns, regexp.MustCompile(pattern)) // scope has compiled it too.
	}
	var orphan *markerfile.Orphan
	if cfg.MarkerFile != "" {
		orphan = markerfile.Adopt(cfg.MarkerFile)
	}

	var caughtUp, ended sync.WaitGroup
	for i, out := range cfg.Outputs {
		st := open(i)
		st.each = func(line []byte, at int64) { s.scan(line, at, out.Tail) }
		caughtUp.Add(1)
		ended.Go(func() { st.pass(s.exited, sync.OnceFunc(caughtUp.Done)) })
	}
	s.queue <- report{}
	go s.sendReports(reports)

	group := s.obey(decoder, &caughtUp)
	close(s.scopeGone)
	if orphan != nil {
		orphan.Retire(group)
	}
	ended.Wait()
}

// obey follows scope's orders until scope is gone. It returns the command's process
// group, as it was last told.
func (s *server) obey(orders *json.Decoder, caughtUp *sync.WaitGroup) (group int) {
	for {
		var o order
		if orders.Decode(&o) != nil {
			return group
		}
		if !o.Exited {
			group = o.Group
			continue
		}
		close(s.exited)
		caughtUp.Wait()
		s.mu.Lock()
		summary := s.summary
		s.mu.Unlock()
		s.queue <- report{Summary: &summary}
	}
}

// sendReports empties the queue, even if no one reads the reports any more.
func (s *server) sendReports(to io.Writer) {
	encoder := json.NewEncoder(to)
	for r := range s.queue {
		_ = encoder.Encode(r) // It fails only if scope is gone.
		if r.Summary != nil {
			return
		}
	}
}

// scan looks at one line of output.
func (s *server) scan(line []byte, at int64, forTail bool) {
	if len(line) == 0 || guard.Closed(s.scopeGone) {
		return
	}
	if forTail {
		s.keepInTail(line)
	}
	for i, pattern := range s.patterns {
		if found := pattern.FindSubmatch(line); found != nil {
			s.enqueue(&Match{Pattern: i, Groups: namedGroups(pattern, found), At: at})
			return
		}
	}
}

func (s *server) keepInTail(line []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.summary.Tail) == tailLines {
		s.summary.Tail = s.summary.Tail[1:]
	}
	s.summary.Tail = append(s.summary.Tail, string(line[:min(len(line), maxTailLine)]))
}

func namedGroups(pattern *regexp.Regexp, found [][]byte) map[string]string {
	groups := map[string]string{}
	for i, name := range pattern.SubexpNames() {
		if name != "" {
			groups[name] = text.Clip(groups[name]+string(found[i]), maxGroupText)
		}
	}
	return groups
}

// enqueue queues a match for scope, or counts it as dropped.
func (s *server) enqueue(m *Match) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case s.queue <- report{Match: m}:
		s.dropping = false
		return
	default:
	}
	if !s.dropping {
		select {
		case s.queue <- report{Match: m}:
			return
		case <-time.After(maxQueueWait):
		}
	}
	s.dropping = true
	s.summary.Dropped++
}
