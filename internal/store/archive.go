package store

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
)

// An archive writes the recording and the history beside it, and keeps them within
// their budget. Only the journal's goroutine uses it.
//
// Nothing is ever rewritten. A coarse summary is added while the finer ones that
// it was merged from are still there, and room is made by deleting whole files.
// So a kill at any moment leaves files that can be read.
type archive struct {
	files  Files
	header []byte // a gzip member, with which each segment begins
	budget Budget
	now    int64

	current, older int64 // the sizes of the recording's two files
	requests       *shelf
	tiers          []*shelf
}

// A shelf is the segments of one tier, or those of the requests, oldest first.
type shelf struct {
	name     string
	floor    float64
	segments []segment
	made     int   // how many segments it has ever had
	size     int64 // of all its segments
	end      int64 // the time that its last block reaches
}

type segment struct {
	name string
	size int64
	end  int64
}

func newArchive(files Files, header []byte) *archive {
	a := &archive{files: files, header: header, requests: &shelf{name: requestsName, floor: requestsFloor}}
	for _, tier := range Tiers {
		a.tiers = append(a.tiers, &shelf{name: tier.Name, floor: tier.floor})
	}
	return a
}

// writeChunk adds a chunk to the recording.
func (a *archive) writeChunk(c Chunk) error {
	a.budget = c.Budget
	a.now = c.Until
	size := int64(len(c.Data))
	if !c.Restart {
		a.makeRoom(a.older+a.current+size, 0)
		if err := a.files.Append(RecordingFile, c.Data); err != nil {
			return err
		}
		a.current += size
		return nil
	}

	// If the requests cannot be saved, the older file must go all the same, to make
	// room. A reader sees that they are missing, since no block says they are complete.
	_ = a.saveRequests()
	// For a moment, the current file has both names, and a listing counts it twice.
	a.makeRoom(2*a.current+size, 0)
	if err := a.files.Restart(c.Data); err != nil {
		return err
	}
	a.older = a.current
	a.current = size
	return nil
}

// saveRequests copies the blocks of requests out of the older file, which is about
// to be deleted. They are small beside its ticks, and are wanted for longer.
func (a *archive) saveRequests() error {
	f, err := a.files.Read(OlderFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer f.Close()
	blocks, _ := index(f) // Those before any damage are still worth saving.
	if len(blocks) == 0 || blocks[len(blocks)-1].To <= a.requests.end {
		return nil // An attempt that failed later on has saved them.
	}

	var pending []byte
	var end int64
	for _, b := range blocks {
		if b.Kind != KindRequests {
			continue
		}
		if int64(len(pending))+b.size > a.budget.share(segmentShare) && len(pending) > 0 {
			if err := a.add(a.requests, pending, end); err != nil {
				return err
			}
			pending = pending[:0]
		}
		data, err := b.bytes()
		if err != nil {
			return err
		}
		pending = append(pending, data...)
		end = b.To
	}
	for _, span := range Continuous(blocks) {
		pending = AppendBlock(pending, KindComplete, span, Compress(nil))
		end = span.To
	}
	return a.add(a.requests, pending, end)
}

// writeSummary adds a summary to its tier.
func (a *archive) writeSummary(s Summary) error {
	data, err := s.bytes()
	if err != nil {
		return err
	}
	return a.add(a.tiers[s.Tier], data, s.To)
}

// add appends blocks, which reach the time end, to a shelf's last segment or to a new one.
func (a *archive) add(s *shelf, blocks []byte, end int64) error {
	a.makeRoom(a.older+a.current, int64(stampSize+len(a.header)+len(blocks)))

	last := len(s.segments) - 1
	if last >= 0 && s.segments[last].size+int64(len(blocks)) <= a.budget.share(segmentShare) {
		if err := a.files.Append(s.segments[last].name, blocks); err != nil {
			return err
		}
	} else {
		// The header's stamp says where the segment begins.
		blocks = append(AppendBlock(nil, KindHeader, Span{s.end, s.end}, a.header), blocks...)
		name := path.Join(HistoryDir, fmt.Sprintf("%s.%08d%s", s.name, s.made+1, segmentSuffix))
		if err := a.files.Append(name, blocks); err != nil {
			return err
		}
		s.made++
		s.segments = append(s.segments, segment{name: name})
		last++
	}
	s.segments[last].size += int64(len(blocks))
	s.segments[last].end = end
	s.size += int64(len(blocks))
	s.end = end
	return nil
}

// makeRoom deletes segments until the history, with incoming more bytes, fits beside
// a recording of detail bytes.
func (a *archive) makeRoom(detail, incoming int64) {
	room := a.budget.share(usableShare) - max(detail, 2*a.budget.DetailFile()) - incoming
	for a.historySize() > room {
		s := a.leastNeeded()
		if s == nil {
			return
		}
		oldest := s.segments[0]
		if err := a.files.Remove(oldest.name); err != nil {
			return // The next write tries again.
		}
		s.size -= oldest.size
		s.segments = slices.Delete(s.segments, 0, 1)
	}
}

func (a *archive) historySize() int64 {
	size := a.requests.size
	for _, s := range a.tiers {
		size += s.size
	}
	return size
}

// leastNeeded returns the shelf whose oldest segment would be missed least, or nil
// if there are no segments. The finest detail goes first, but each shelf keeps its
// floor for as long as another can give.
func (a *archive) leastNeeded() *shelf {
	var used, spare []*shelf
	if len(a.requests.segments) > 0 {
		used = append(used, a.requests)
		old := a.requests.segments[0].end < a.now-int64(protectedTime)
		if old || a.requests.size > a.budget.share(requestsCeiling) {
			spare = append(spare, a.requests)
		}
	}
	for i, s := range a.tiers {
		if len(s.segments) == 0 {
			continue
		}
		used = append(used, s)
		merged := i+1 < len(a.tiers) && s.segments[0].end <= a.tiers[i+1].end
		if merged {
			spare = append(spare, s)
		}
	}

	for _, s := range spare {
		if s.size > a.budget.share(s.floor) {
			return s
		}
	}
	if all := slices.Concat(spare, used); len(all) > 0 {
		return all[0]
	}
	return nil
}
