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
	Header *Header `json:"header,omitzero"`
	Host   *Host   `json:"host,omitzero"` // replaces any earlier one
	Device *Device `json:"device,omitzero"`
	Model  *Model  `json:"model,omitzero"`
	Exit   *Exit   `json:"exit,omitzero"`
	Window *Window `json:"window,omitzero"` // replaces any earlier one
	// Hotspots are by group, "total" included.
	Hotspots map[string][]Hotspot `json:"hotspots,omitempty"`
	Tick     *Tick                `json:"tick,omitzero"`
	Batch    *Batch               `json:"batch,omitzero"`
	Note     string               `json:"note,omitempty"`
	Failure  string               `json:"failure,omitempty"`
	// Checkpoint stands for every record before it. It is the state of package
	// analyze, which alone reads it.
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
	// OOMFile counts the kills in the process's cgroup during boot BootID. A
	// process cannot record its own kill, so a reader looks there.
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

// Activity is what one group did between two ticks.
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

// A Batch holds what is too bulky for every tick, since the batch before.
type Batch struct {
	// Phases are listed phases that began or ended, by position in the list.
	Phases map[int]Phase `json:"phases,omitempty"`
	// Durations are those of the phases that ended, by group.
	Durations map[string]*Sketch `json:"durations,omitempty"`
	Requests  *Tally             `json:"requests,omitzero"`
	Labels    map[string]*Tally  `json:"labels,omitempty"`
	Upstream  *Tally             `json:"upstream,omitzero"`
	// Listed are those of the run's first requests that ended.
	Listed []Request `json:"listed,omitempty"`
	// Gaps are the worst stalls.
	Gaps []Gap `json:"gaps,omitempty"`
}

// A Request is one that has ended.
type Request struct {
	Start int64 `json:"start"`
	// First and Last are when its first and last chunks came, if Chunks is not 0.
	First  int64 `json:"first,omitzero"`
	Last   int64 `json:"last,omitzero"`
	End    int64 `json:"end"`
	Chunks int64 `json:"chunks,omitzero"`
	// TPOT is 0 if there is none.
	TPOT int64 `json:"tpot,omitzero"`
	// PromptTokens is 0 if it was not given.
	PromptTokens int64 `json:"prompt_tokens,omitzero"`
	OutputTokens int64 `json:"output_tokens,omitzero"`
	// Outcome is its key in [Requests]: "ok", "failed", "cancelled", "empty" or "warmup".
	Outcome string `json:"outcome"`
	Label   string `json:"label,omitempty"`
	// Upstream marks a gateway's call on behalf of another request.
	Upstream bool `json:"upstream,omitzero"`
}

// A Gap is a time between two chunks far above its stream's usual one.
type Gap struct {
	From  int64 `json:"from"`
	To    int64 `json:"to"`
	Usual int64 `json:"usual"`
}
