package profile

import (
	"encoding/json"
	"time"
)

// Format names the version of the recording that this package writes.
const Format = "scope.recording/1"

// A Record is one line of a recording. Exactly one field is set. Times are
// nanoseconds on the monotonic clock since the start of the run.
type Record struct {
	// Header begins each file.
	Header *Header `json:"header,omitzero"`
	// Host describes the machine. It replaces any earlier one.
	Host *Host `json:"host,omitzero"`
	// Device adds a GPU.
	Device *Device `json:"device,omitzero"`
	// Model describes the model's files.
	Model *Model `json:"model,omitzero"`
	// Exit says how the command ended.
	Exit *Exit `json:"exit,omitzero"`
	// Window is the measured window so far. It replaces any earlier one.
	Window *Window `json:"window,omitzero"`
	// Clock says that the wall clock has jumped.
	Clock *ClockStep `json:"clock,omitzero"`
	// Processes lists the processes seen so far. It replaces any earlier list.
	Processes []Process `json:"processes,omitempty"`
	// Hotspots are by group, "total" included.
	Hotspots map[string][]Hotspot `json:"hotspots,omitempty"`
	// Tick holds the readings of one moment.
	Tick *Tick `json:"tick,omitzero"`
	// Batch holds the requests and the phases that ended since the batch before.
	Batch *Batch `json:"batch,omitzero"`
	// Note says what is absent or approximate, and why.
	Note string `json:"note,omitempty"`
	// Failure is an error that the program reported.
	Failure string `json:"failure,omitempty"`
	// Checkpoint stands for every record before it or, in a run's history, for those
	// of one interval. It is the state of package analyze, which alone reads it.
	Checkpoint json.RawMessage `json:"checkpoint,omitempty"`
	// End is the last record of a profile that was stopped.
	End bool `json:"end,omitzero"`
}

// A Header is the first record of a file.
type Header struct {
	Format    string    `json:"format"`
	Tool      Tool      `json:"tool"`
	ID        string    `json:"id,omitempty"`
	Label     string    `json:"label,omitempty"`
	Command   []string  `json:"command,omitempty"`
	StartedAt time.Time `json:"started_at"`
	FastHz    float64   `json:"fast_hz"`
	SlowHz    float64   `json:"slow_hz"`
	WorldSize int       `json:"world_size,omitzero"`
	// Silenced lists the rules that the program switched off.
	Silenced []string `json:"silenced,omitempty"`
	// OOMFile is the kernel's file that counts out-of-memory kills in the process's
	// cgroup, and BootID the boot for which it holds. A process cannot record its own
	// kill, so a reader looks there.
	OOMFile string `json:"oom_file,omitempty"`
	BootID  string `json:"boot_id,omitempty"`
}

// A Tick cuts the run at one moment. It holds the readings taken then, and
// what the groups did since the tick before.
type Tick struct {
	T int64 `json:"t"`
	// Took is how long before T the reading began.
	Took int64 `json:"took,omitzero"`
	// Paced marks the fast lane's regular ticks.
	Paced bool `json:"paced,omitzero"`
	// Summary marks a tick that stands for all of the Took before it, because the
	// detail of that time is gone. Its gauges are at their peaks. A profile never
	// writes one.
	Summary bool `json:"summary,omitzero"`
	// Source is what was read: empty for the process and its machine, or else
	// "gauge", "disk:NAME" or "gpu:UUID".
	Source string `json:"source,omitempty"`
	// Overlap is the time since the tick before with two or more groups open.
	Overlap int64  `json:"overlap,omitzero"`
	Values  Values `json:"values,omitempty"`
	// Groups lists those in which something happened. The others stayed as
	// they were, open or closed.
	Groups []Activity `json:"groups,omitempty"`
}

// Activity is what one group did between two ticks. Begun, Tokens, Wall, Busy and
// Overlap are what that time adds to the group's figures.
type Activity struct {
	Group   string `json:"group"`
	Begun   int64  `json:"begun,omitzero"`
	Tokens  int64  `json:"tokens,omitzero"`
	Wall    int64  `json:"wall,omitzero"`
	Busy    int64  `json:"busy,omitzero"`
	Overlap int64  `json:"overlap,omitzero"`
	// Open is how many of its phases are open at the tick.
	Open int64 `json:"open,omitzero"`
	// Since and Until are when the group last opened and last closed.
	Since int64 `json:"since,omitzero"`
	Until int64 `json:"until,omitzero"`
}
