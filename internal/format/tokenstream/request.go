package tokenstream

// modelNode is the top of a request's body, of which only the model's name matters.
var modelNode = &node{children: map[string]*node{"model": {path: "model", keepText: true}}}

// A ModelFinder finds the model that a request's JSON body asks for. That is the
// only name there is when a request fails before any reply. Write the body to it
// in pieces of any size. The zero ModelFinder is ready to use.
type ModelFinder struct {
	json scanner
}

// Write reads the next piece of the body, and never fails.
func (m *ModelFinder) Write(p []byte) (int, error) {
	if m.json.top == nil {
		m.json.reset(modelNode)
	}
	if !m.json.found.has("model") {
		m.json.scanAll(p)
	}
	return len(p), nil
}

// Model returns the model's name, or "" if it has not been read.
func (m *ModelFinder) Model() string { return m.json.found.name("model") }
