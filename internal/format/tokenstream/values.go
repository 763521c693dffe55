package tokenstream

// These bound what one event can make the scanner keep.
const (
	// maxName is the most bytes that are kept of a key or a name.
	maxName = 256
	// maxValues is the most values that are kept of one event. Arrays get only
	// half of that, so that the usage that follows a long one is still read.
	maxValues = 4096
)

// A shape is the JSON type of a value. A null is never listed.
type shape uint8

const (
	stringShape shape = iota
	numberShape
	boolShape
	objectShape
	arrayShape
)

// A value is what the scanner found at a known path.
type value struct {
	at    *node
	shape shape
	// filled is false for false, "" and an empty object or array.
	filled bool
	number float64
	// text measures a string, or the source of an object.
	text text
	// The text of a name is names[nameStart:nameEnd] in the list that holds it.
	nameStart, nameEnd int
}

// values lists what one event held, in the order in which each value ended. An
// object therefore follows its members.
type values struct {
	list  []value
	names []byte
}

func (v *values) clear() {
	v.list = v.list[:0]
	v.names = v.names[:0]
}

// add lists a value, unless the event has had its share.
func (v *values) add(found value, name []byte, inArray bool) {
	if len(v.list) >= maxValues || (inArray && len(v.list) >= maxValues/2) {
		return
	}
	found.nameStart = len(v.names)
	v.names = append(v.names, name...)
	found.nameEnd = len(v.names)
	v.list = append(v.list, found)
}

func (v *values) nameOf(found *value) []byte { return v.names[found.nameStart:found.nameEnd] }

func (v *values) find(path string) *value {
	for i := range v.list {
		if v.list[i].at.path == path {
			return &v.list[i]
		}
	}
	return nil
}

// has reports whether the event had anything but null at a path.
func (v *values) has(path string) bool { return v.find(path) != nil }

// name returns the name at a path, or "".
func (v *values) name(path string) string {
	found := v.find(path)
	if found == nil {
		return ""
	}
	return string(v.nameOf(found))
}
