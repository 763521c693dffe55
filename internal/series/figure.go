package series

import (
	"math"
	"reflect"
	"strings"
	"sync"

	"github.com/scope/scope/profile"
)

// A Figure is one number that run.json reports of a reading, for each group.
type Figure struct {
	Stat Stat
	// Field is its path in run.json, such as "memory.swap_peak_bytes". The path
	// starts at a group, or for a GPU's reading at one entry of the group's gpus.
	Field string
	Merge Merge
}

// A Stat is a way to sum up a series over the time in which a group was open.
type Stat int

// The ways to sum up a series.
const (
	// Derived is worked out from several readings, by code in package analyze.
	Derived Stat = iota
	// Peak is the highest value.
	Peak
	// Mean is weighted by time.
	Mean
	// Last is the latest value.
	Last
	// Growth is the net change of a [Level].
	Growth
	// Amount is the rise of a [Counter], in the unit that users see.
	Amount
	// Rate is the rise of a [Counter] in each nanosecond. For CPU time that is cores.
	Rate
	// PerSecond is the rise of a [Counter] in each second, in the unit that users see.
	PerSecond
	// Share is a rate that cannot be above 1.
	Share
)

// A Merge says how the figures of several ranks become one figure for the job.
type Merge int

// The ways to merge a figure.
const (
	// Omit leaves the figure out, because no one value would be true of the job.
	Omit Merge = iota
	// Sum adds the ranks' figures, and needs one from each.
	Sum
	// Highest takes the highest. The ranks' peaks need not have come together,
	// so their sum would be a guess.
	Highest
	// Same is for a card that every rank read whole. One rank's figure stands for all.
	Same
)

// A Holder is a part of run.json that has figures.
type Holder interface{ *profile.Group | *profile.GPU }

// Get returns the figure's value in a group or a card, or nil if it is absent.
func Get[H Holder](holder H, f Figure) *float64 {
	field := fieldOf(holder, f.Field)
	if !field.IsValid() || field.IsNil() {
		return nil
	}
	value := field.Elem().Convert(reflect.TypeFor[float64]()).Float()
	return &value
}

// Set stores the figure's value in a group or a card. A nil value makes it absent.
func Set[H Holder](holder H, f Figure, value *float64) {
	field := fieldOf(holder, f.Field)
	if !field.IsValid() {
		return // The table's tests rule this out.
	}
	switch target := field.Addr().Interface().(type) {
	case **float64:
		*target = value
	case **int64:
		*target = nil
		if value != nil {
			rounded := int64(math.Round(*value))
			*target = &rounded
		}
	}
}

// fieldIndexes maps a holder's type and a JSON path to the field at that path.
var fieldIndexes = sync.OnceValue(func() map[reflect.Type]map[string][]int {
	indexes := map[reflect.Type]map[string][]int{}
	for _, holder := range []reflect.Type{reflect.TypeFor[profile.Group](), reflect.TypeFor[profile.GPU]()} {
		indexes[holder] = map[string][]int{}
		listNumbers(holder, "", nil, indexes[holder])
	}
	return indexes
})

// listNumbers adds the optional numbers of a struct, and of the structs in it, to found.
func listNumbers(t reflect.Type, prefix string, parent []int, found map[string][]int) {
	for i := range t.NumField() {
		field := t.Field(i)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		index := append(append([]int{}, parent...), i)
		switch {
		case field.Type.Kind() == reflect.Struct:
			listNumbers(field.Type, prefix+name+".", index, found)
		case field.Type == reflect.TypeFor[*int64](), field.Type == reflect.TypeFor[*float64]():
			found[prefix+name] = index
		}
	}
}

// fieldOf returns the zero Value if the holder has no number at that path.
func fieldOf[H Holder](holder H, path string) reflect.Value {
	value := reflect.ValueOf(holder).Elem()
	index, known := fieldIndexes()[value.Type()][path]
	if !known {
		return reflect.Value{}
	}
	return value.FieldByIndex(index)
}
