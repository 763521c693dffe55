//go:build !linux

package bandwidth

// Other systems have no nodes, caches or limits that this package can read.

func allocate(n int) ([]byte, error) { return make([]byte, n), nil }
func release([]byte)                 {}
func keepTo([]int) error             { return nil }
func numaNodes(string) []node        { return nil }
func cacheBytes(string) int64        { return 0 }
func cgroupLimit() int64             { return 0 }
