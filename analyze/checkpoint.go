package analyze

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/scope/scope/profile"
)

// Checkpoint returns a record that stands for all those added so far. A Fold that
// is given the record goes on exactly as this one would.
func (f *Fold) Checkpoint() (profile.Record, error) { return f.record() }

func (s *state) record() (profile.Record, error) {
	data, err := json.Marshal(s)
	if err != nil {
		return profile.Record{}, fmt.Errorf("writing a checkpoint: %w", err)
	}
	return profile.Record{Checkpoint: data}, nil
}

func (f *Fold) restore(data []byte) error {
	var s state
	if err := json.Unmarshal(data, &s); err != nil {
		return fmt.Errorf("reading a checkpoint: %w", err)
	}
	if !s.valid() {
		return errors.New("reading a checkpoint: its groups or series are malformed")
	}
	if s.Header.Format == "" { // A summary leaves the header to its file.
		s.Header = f.Header
	}
	s.Processes = boundedProcesses(s.Processes)
	*f = *foldOf(s)
	return nil
}

// valid reports whether a state that was read from a file keeps to the caps.
func (s *state) valid() bool {
	longSeries := func(st stream) bool { return len(st.Name)+len(st.Source) > 2*maxName }
	longUUID := func(d profile.Device) bool { return len(d.UUID) > maxName }
	return len(s.Groups) > 0 &&
		len(s.Groups) <= maxGroups &&
		!slices.Contains(s.Groups, nil) &&
		len(s.Series) <= maxSeries &&
		!slices.ContainsFunc(s.Series, longSeries) &&
		s.gaugeCount() <= maxGauges &&
		len(s.Devices) <= maxDevices &&
		!slices.ContainsFunc(s.Devices, longUUID) &&
		len(s.Phases) <= maxPhases &&
		len(s.ClockSteps) <= maxClockSteps &&
		s.Stalls.valid() &&
		s.validRequests()
}
