package replay

import (
	"iter"
	"sync"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/profile"
)

// These bound what is decoded ahead of its use: so many blocks, of so many compressed bytes in all.
const (
	aheadBlocks = 64
	aheadBytes  = 512 << 10
)

// A scanFunc passes the records of one block to visit, as [store.Block.Scan] does.
type scanFunc func(visit func(profile.Record) error) error

// readAhead yields each block of requests with a function that scans it. It decodes a
// few blocks at a time on several goroutines, since decoding is nearly all of the time
// that listing takes.
func readAhead(blocks []store.Block, workers int) iter.Seq2[store.Block, scanFunc] {
	return func(yield func(store.Block, scanFunc) bool) {
		for len(blocks) > 0 {
			n := 1
			for size := blocks[0].Size(); n < min(len(blocks), aheadBlocks) && size < aheadBytes; n++ {
				size += blocks[n].Size()
			}
			for i, scan := range decodeAll(blocks[:n], workers) {
				if !yield(blocks[i], scan) {
					return
				}
			}
			blocks = blocks[n:]
		}
	}
}

func decodeAll(blocks []store.Block, workers int) []scanFunc {
	scans := make([]scanFunc, len(blocks))
	var all sync.WaitGroup
	for first := range min(workers, len(blocks)) {
		all.Go(func() {
			for i := first; i < len(blocks); i += workers {
				scans[i] = decodeAhead(blocks[i])
			}
		})
	}
	all.Wait()
	return scans
}

// decodeAhead decodes a block of one record. Any other, and one that has a problem,
// is left to be scanned in its turn.
func decodeAhead(b store.Block) scanFunc {
	if b.Unstamped {
		return b.Scan
	}
	var records []profile.Record
	var err error
	panicked := guard.Call(func() {
		err = b.Scan(func(rec profile.Record) error {
			records = append(records, rec)
			if len(records) > 1 {
				return errEnough
			}
			return nil
		})
	})
	if panicked != nil || err != nil || len(records) != 1 {
		return b.Scan
	}
	return func(visit func(profile.Record) error) error { return visit(records[0]) }
}
