package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
)

const (
	width  = 1024 // also the size of the vocabulary
	layers = 12
)

// A network is a stack of dense layers: 48 MiB of weights.
type network struct{ weights [layers][]float32 }

func newNetwork() *network {
	random := rand.New(rand.NewPCG(1, 2))
	var n network
	for l := range n.weights {
		n.weights[l] = make([]float32, width*width)
		for i := range n.weights[l] {
			n.weights[l][i] = float32(random.NormFloat64() / math.Sqrt(width))
		}
	}
	return &n
}

// prefill runs a prompt's tokens side by side, and returns the token after the last.
func (n *network) prefill(tokens int) int {
	next := make([]int, tokens)
	var wg sync.WaitGroup
	for i := range next {
		wg.Go(func() { next[i] = n.next(i) })
	}
	wg.Wait()
	return next[tokens-1]
}

// next runs one token through the layers, on one thread.
func (n *network) next(token int) int {
	x, y := slices.Clone(n.weights[0][token*width:][:width]), make([]float32, width)
	for _, w := range n.weights {
		for row := range y {
			var sum float32
			for i, weight := range w[row*width:][:width] {
				sum += weight * x[i]
			}
			y[row] = max(sum, 0)
		}
		x, y = y, x
	}
	return slices.Index(x, slices.Max(x))
}
