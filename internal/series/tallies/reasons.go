package tallies

// These are the reasons why a successful request can have no rate. They are the
// keys of unrated in run.json, whose notes explain them.
const (
	// Burst means that the reply arrived all at once, or in a sliver of the time
	// that it was waited for.
	Burst = "burst"
	// Unsized means that the number of tokens in its first chunk, or in all of
	// them, is unknown and may be large.
	Unsized = "unsized_chunks"
	// Unstreamed means that the engine counted tokens that may not have been
	// streamed, and did not say how many.
	Unstreamed = "unstreamed_tokens"
	// Untimed means that it could not be seen when its tokens left the server.
	Untimed = "untimed"
)
