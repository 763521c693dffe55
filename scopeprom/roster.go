package scopeprom

// A value is heavy once it has been heavyCount of the requests in one window of
// windowLength requests: a tenth of the traffic.
const (
	windowLength = 200
	heavyCount   = 20
)

// A roster decides which values get series of their own. Clients can choose values,
// so there must be a limit. Half of the places go to the values that come first. The
// other half are kept for later ones that are heavy, such as a large new tenant.
//
// A value never loses its place. If it did, its series would start again from zero
// on its return, or its count would have to move to another series and be seen twice.
type roster[V comparable] struct {
	places  int
	members map[V]bool
	// seen counts the requests in this window, and outsiders those of each value
	// without a place.
	seen      int
	outsiders map[V]int
}

func newRoster[V comparable](places int) *roster[V] {
	return &roster[V]{places: places, members: map[V]bool{}, outsiders: map[V]int{}}
}

// admit counts a request with the value, and reports whether the value has a place.
func (r *roster[V]) admit(value V) bool {
	if r.seen == windowLength {
		r.seen = 0
		clear(r.outsiders)
	}
	r.seen++
	if r.members[value] {
		return true
	}
	if len(r.members) == r.places {
		return false
	}
	r.outsiders[value]++
	if len(r.members) < r.places/2 || r.outsiders[value] >= heavyCount {
		r.members[value] = true
	}
	return r.members[value]
}
