//go:build !linux || !(amd64 || arm64)

package bandwidth

import "errors"

func loadCUDA() (*cuda, error) { return nil, errors.New("copies to a card are measured on Linux only") }

func goString(*byte) string { return "" }
