package tokenstream

import "strings"

// A Purpose is what a request asks an engine for.
type Purpose string

// The purposes that a path can tell. Embedding and Rerank are also the names of
// the groups in which such requests are timed.
const (
	Unknown    Purpose = ""
	Generation Purpose = "generation"
	Embedding  Purpose = "embedding"
	Rerank     Purpose = "rerank"
)

// A Route is what the path of a POST says about it.
type Route struct {
	Purpose Purpose
	// Model is the model's name, in the APIs that put it in the path.
	Model string
}

// otherRoutes are matched before those of the dialects. They generate nothing.
var otherRoutes = []struct {
	pattern string
	purpose Purpose
}{
	{"/embeddings", Embedding},
	{"/embedding", Embedding},
	{"/embed", Embedding},
	{"/models/*:embedContent", Embedding},
	{"/models/*:batchEmbedContents", Embedding},
	{"/rerank", Rerank},
	{"/reranking", Rerank},
	{"/count-tokens:rawPredict", Unknown},
}

// RouteOf returns the route of a POST to path.
func RouteOf(path string) Route {
	path = strings.TrimSuffix(path, "/")
	for _, other := range otherRoutes {
		if model, ok := match(other.pattern, path); ok {
			return Route{Purpose: other.purpose, Model: model}
		}
	}
	for _, d := range dialects {
		for _, pattern := range d.routes {
			if model, ok := match(pattern, path); ok {
				return Route{Purpose: purposeOfModel(model), Model: model}
			}
		}
	}
	return Route{}
}

// purposeOfModel goes by the model's name, since Bedrock serves every kind of
// model on one route.
func purposeOfModel(model string) Purpose {
	switch {
	case strings.Contains(model, "embed"):
		return Embedding
	case strings.Contains(model, "rerank"):
		return Rerank
	default:
		return Generation
	}
}

// match reports whether path ends in pattern, and returns what "*" stood for.
func match(pattern, path string) (model string, ok bool) {
	before, after, hasModel := strings.Cut(pattern, "*")
	if !hasModel {
		return "", strings.HasSuffix(path, pattern)
	}
	rest, ok := strings.CutSuffix(path, after)
	if !ok {
		return "", false
	}
	_, model, ok = strings.Cut(rest, before)
	return model, ok
}
