package profile

// A Model is the file, or set of shards, that holds the weights.
type Model struct {
	Path          string   `json:"path"`                     // As it was named.
	SizeBytes     int64    `json:"size_bytes"`               // Of all its files.
	CachedShare   *float64 `json:"cached_share,omitzero"`    // How much was in the page cache at the start.
	Disk          string   `json:"disk,omitempty"`           // The block device that it is on.
	Format        string   `json:"format,omitempty"`         // "gguf" or "safetensors".
	Architecture  string   `json:"architecture,omitempty"`   // As its header or configuration says.
	Parameters    *int64   `json:"parameters,omitzero"`      // The numbers that it holds, however they are packed. A quantised model's scales are not among them.
	BytesPerToken *int64   `json:"bytes_per_token,omitzero"` // The weights that are read to produce one token of text.
}
