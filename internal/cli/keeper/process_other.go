//go:build !unix

package keeper

import (
	"errors"
	"os"
)

// startProcess fails here, where a child cannot be given more files than its three.
func (k *Keeper) startProcess(Config, []*os.File) error { return errors.ErrUnsupported }
