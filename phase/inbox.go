package phase

import "sync/atomic"

const inboxSize = 64

// An inbox takes tokens' times with one atomic operation each. A mutex takes
// two, and that alone would use up what a token may cost beyond its clock read.
//
// Entries fill from the front. Each holds a time above one bit, and is free
// while that bit equals the lap's lowest. A new lap so frees them all at once.
type inbox struct {
	lap     atomic.Uint32
	hint    uint32 // a lap times inboxSize, plus the number of entries known to be filled in it
	taken   int    // entries of this lap that take has returned
	entries [inboxSize]atomic.Uint64
}

// next returns the first free entry and its content. It fails if the inbox is
// full or another goroutine came between. It is apart from put so that its
// loads overlap the clock read.
//
// The hint is shared without synchronisation, on purpose. The memory model
// promises a value that was written, and next checks it before relying on it.
//
//go:norace
func (b *inbox) next() (hint uint32, old uint64, ok bool) {
	hint = b.hint
	old = b.entries[hint%inboxSize].Load()
	lap := b.lap.Load()
	return hint, old, (lap*inboxSize^hint)/inboxSize|(uint32(old)^lap)&1 == 0
}

// put fills the entry that next found, unless another goroutine has. A lap
// ends only with every entry filled, so the swap also fails if it has.
//
//go:norace
func (b *inbox) put(hint uint32, old uint64, now int64) bool {
	if !b.entries[hint%inboxSize].CompareAndSwap(old, uint64(now)<<1|^old&1) {
		return false
	}
	b.hint = hint + 1
	return true
}

// take returns the times put since the last take, and mends the hint. Calls
// must not overlap.
//
//go:norace
func (b *inbox) take(buf *[inboxSize]int64) []int64 {
	lap, from := b.lap.Load(), b.taken
	for i := from; i < inboxSize; i++ {
		entry := b.entries[i].Load()
		if (entry^uint64(lap))&1 == 0 {
			b.taken, b.hint = i, lap*inboxSize+uint32(i)
			return buf[from:i]
		}
		buf[i] = int64(entry >> 1)
	}
	b.lap.Store(lap + 1)
	b.taken, b.hint = 0, (lap+1)*inboxSize
	return buf[from:]
}
