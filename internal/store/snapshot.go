package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/scope/scope/profile"
)

// A Snapshot is a recording and its history, open for reading. A profile may go on
// writing meanwhile: the Snapshot sees the recording as it was when it was opened.
// It is not safe for concurrent use.
type Snapshot struct {
	// Header is that of the recording's newest file.
	Header profile.Header
	// Parts are the recording's files, oldest first. The last is enough for the totals.
	Parts []Part
	// Problems says which files could not be used, and why.
	Problems []string

	folder   Folder
	segments map[string][]*segmentFile // by shelf, oldest first
	unsaved  []Summary
	opened   []File
}

// A Part is one file of a recording.
type Part struct {
	Name string
	file File
}

// A segmentFile is a segment that is indexed only once a query needs it.
type segmentFile struct {
	name    string
	from    int64
	blocks  []Block
	indexed bool
}

// OpenRun opens the recording in folder, with its history. unsaved are summaries
// that a live profile holds, and that may not have reached the folder. The error
// wraps [fs.ErrNotExist] if there is no recording.
func OpenRun(folder Folder, unsaved []Summary) (*Snapshot, error) {
	// Data moves from the newer file to the older, and from that to the history.
	// Opening them in the same order means that none of it can slip past.
	s, err := OpenParts(folder, RecordingFile, OlderFile)
	if err != nil {
		return nil, err
	}
	s.unsaved = unsaved
	for _, name := range folder.List(HistoryDir) {
		s.listSegment(name)
	}
	return s, nil
}

// InMemory returns a Snapshot of nothing but summaries, for a live profile whose
// files cannot be read.
func InMemory(header profile.Header, unsaved []Summary) *Snapshot {
	return &Snapshot{Header: header, unsaved: unsaved}
}

// OpenParts opens files of a recording, named newest first, and no history.
func OpenParts(folder Folder, names ...string) (*Snapshot, error) {
	s := &Snapshot{folder: folder, segments: map[string][]*segmentFile{}}
	for _, name := range names {
		err := s.openPart(name)
		switch {
		case err == nil, errors.Is(err, fs.ErrNotExist):
		case len(s.Parts) == 0:
			s.Close()
			return nil, err
		default:
			s.Problems = append(s.Problems, "samples are missing from "+err.Error())
		}
	}
	if len(s.Parts) == 0 {
		return nil, fmt.Errorf("%s: %w", names[0], fs.ErrNotExist)
	}
	return s, nil
}

// ErrOtherRun is wrapped by the error for a file that belongs to another run.
var ErrOtherRun = errors.New("it is of another run")

func (s *Snapshot) openPart(name string) error {
	f, err := s.folder.Read(name)
	if err != nil {
		return err
	}
	s.opened = append(s.opened, f)
	header, err := readHeader(f)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case len(s.Parts) == 0:
		s.Header = *header
	case header.ID != s.Header.ID:
		return fmt.Errorf("%s: %w", name, ErrOtherRun)
	case sameStart(f, s.Parts[0].file):
		return nil // For a moment, as a new file begins, one file has both names.
	}
	s.Parts = slices.Insert(s.Parts, 0, Part{name, f})
	return nil
}

func readHeader(f File) (*profile.Header, error) {
	rec, err := profile.NewReader(io.NewSectionReader(f, 0, f.Size())).Read()
	return rec.Header, err
}

func firstStamp(f File) (Block, error) {
	stamps := stampReader{file: f}
	return stamps.at(0)
}

func sameStart(a, b File) bool {
	first, errA := firstStamp(a)
	second, errB := firstStamp(b)
	return errA == nil && errB == nil && first.Span == second.Span && first.Kind == second.Kind
}

// listSegment notes where a segment begins. One that cannot be read is passed over:
// it may have been deleted to make room, and a query says what time it lacks.
func (s *Snapshot) listSegment(name string) {
	shelf, _, _ := strings.Cut(name, ".")
	if !strings.HasSuffix(name, segmentSuffix) {
		return
	}
	name = path.Join(HistoryDir, name)
	f, err := s.folder.Read(name)
	if err != nil {
		return
	}
	defer f.Close()
	if first, err := firstStamp(f); err == nil && first.Kind == KindHeader {
		s.segments[shelf] = append(s.segments[shelf], &segmentFile{name: name, from: first.From})
	}
}

// Close closes the files.
func (s *Snapshot) Close() {
	for _, f := range s.opened {
		_ = f.Close() // They were only read.
	}
	s.opened = nil
}

// Size returns the bytes of the file.
func (p Part) Size() int64 { return p.file.Size() }

// Scan passes each record of the file to visit. damage says where it ended early;
// the records before that are sound.
func (p Part) Scan(visit func(profile.Record) error) (damage, err error) {
	return scan(p.Name, io.NewSectionReader(p.file, 0, p.file.Size()), visit)
}

// Blocks lists the file's blocks. A file that an earlier scope wrote has no stamps,
// nor has one that was compressed anew. Such a file is one block, and all of it is
// read to find its time.
func (p Part) Blocks() []Block {
	if blocks, err := index(p.file); err == nil || len(blocks) > 0 {
		return blocks
	}
	whole := Block{Kind: KindDetail, Unstamped: true, source: p.file, size: p.file.Size()}
	ticked := false
	_ = whole.Scan(func(rec profile.Record) error { // It ends where any damage begins.
		if rec.Checkpoint != nil && !ticked {
			whole.Kind = KindCheckpoint
			whole.From = checkpointTime(rec)
		}
		if rec.Tick != nil {
			ticked = true
			whole.To = max(whole.To, rec.Tick.T)
		}
		return nil
	})
	whole.To = max(whole.To, whole.From)
	return []Block{whole}
}

// Summaries returns the summaries of a tier that overlap span, oldest first.
func (s *Snapshot) Summaries(tier int, span Span) []Block {
	found := s.shelfBlocks(Tiers[tier].Name, span)
	for _, u := range s.unsaved {
		if u.Tier == tier {
			found = append(found, u.Block)
		}
	}
	found = slices.DeleteFunc(found, func(b Block) bool {
		return b.Kind != KindSummary || b.To <= span.From || b.From >= span.To
	})
	// Of two with one start, the longer is the later state of the same interval.
	slices.SortStableFunc(found, func(a, b Block) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(b.To, a.To)) })
	return slices.CompactFunc(found, func(a, b Block) bool { return a.From == b.From })
}

// LastSummary returns the summary that reaches furthest, if there is any.
func (s *Snapshot) LastSummary() (last Block, ok bool) {
	for i, tier := range Tiers {
		recent := Span{last.To, math.MaxInt64}
		if segments := s.segments[tier.Name]; len(segments) > 1 {
			// A kill can leave the last segment with no whole summary.
			recent.From = max(recent.From, segments[len(segments)-2].from)
		}
		if found := s.Summaries(i, recent); len(found) > 0 {
			last = found[len(found)-1]
			ok = true
		}
	}
	return last, ok
}

// SavedRequests returns the blocks of requests in the history that may overlap span,
// and the times for which they are complete.
func (s *Snapshot) SavedRequests(span Span) (blocks []Block, complete []Span) {
	segments := s.segments[requestsName]
	if len(segments) == 0 {
		return nil, nil
	}
	// The block that says that a time is complete comes after that time's requests.
	for _, b := range s.shelfBlocks(requestsName, Span{span.From, math.MaxInt64}) {
		switch {
		case b.Kind == KindComplete && b.To > segments[0].from:
			complete = append(complete, Span{max(b.From, segments[0].from), b.To})
		case b.Kind == KindRequests && b.To >= span.From && b.From <= span.To:
			blocks = append(blocks, b)
		}
	}
	return blocks, complete
}

// shelfBlocks returns the blocks of those segments of a shelf that overlap span.
func (s *Snapshot) shelfBlocks(shelf string, span Span) (blocks []Block) {
	segments := s.segments[shelf]
	for i, seg := range segments {
		endsBefore := i+1 < len(segments) && segments[i+1].from < span.From
		if !endsBefore && seg.from <= span.To {
			s.indexSegment(seg)
			blocks = append(blocks, seg.blocks...)
		}
	}
	return blocks
}

func (s *Snapshot) indexSegment(seg *segmentFile) {
	if seg.indexed {
		return
	}
	seg.indexed = true
	f, err := s.folder.Read(seg.name)
	if err != nil {
		return
	}
	s.opened = append(s.opened, f)
	if header, err := readHeader(f); err == nil && header.ID == s.Header.ID {
		seg.blocks, _ = index(f) // Those before any damage are sound.
	}
}
