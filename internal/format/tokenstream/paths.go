package tokenstream

import "strings"

// A node is one path in the tree of all the paths that any dialect knows. The
// scanner walks this one tree, since the keys that tell the dialect can come
// last in an event.
type node struct {
	path     string
	number   int
	children map[string]*node
	keepText bool // some dialect takes the text here as a name
}

// child returns the node of a key, or nil if no dialect knows it.
func (n *node) child(key []byte) *node {
	if n == nil {
		return nil
	}
	return n.children[string(key)]
}

// rootNode is the top of an event.
var rootNode = &node{}

func init() {
	all := append([]*dialect{&unknownDialect}, dialects...)
	nodes := map[string]*node{"": rootNode}
	for _, d := range all {
		addPaths(nodes, d.fields)
	}
	addPaths(nodes, sharedFields)

	for _, d := range all {
		d.fieldAt = make([]field, len(nodes))
		for path, f := range sharedFields {
			d.fieldAt[nodes[path].number] = f
		}
		for path, f := range d.fields {
			d.fieldAt[nodes[path].number] = f
		}
	}
}

func addPaths(nodes map[string]*node, fields map[string]field) {
	for path, f := range fields {
		n := addPath(nodes, path)
		n.keepText = n.keepText || f.isName()
	}
}

// addPath returns the node of a path, and makes it and its ancestors if need be.
func addPath(nodes map[string]*node, path string) *node {
	if n, ok := nodes[path]; ok {
		return n
	}
	parent := rootNode
	key := path
	if dot := strings.LastIndexByte(path, '.'); dot >= 0 {
		parent = addPath(nodes, path[:dot])
		key = path[dot+1:]
	}
	n := &node{path: path, number: len(nodes)}
	nodes[path] = n
	if parent.children == nil {
		parent.children = map[string]*node{}
	}
	parent.children[key] = n
	return n
}
