//go:build !linux

package scopetest

import (
	"errors"
	"os"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/system/portable"
)

// A meter cannot be opened here: sampling alone would pass a brief spike.
type meter struct{}

func openMeter() (*meter, error) { return nil, errors.New("only Linux keeps a peak that can be reset") }

func (*meter) close()              {}
func (*meter) poll()               {}
func (*meter) peak() (peak, error) { return peak{}, errors.ErrUnsupported }

// resident returns the memory that the process has in RAM.
func resident() (int64, error) {
	p, err := portable.Open(os.Getpid())
	if err != nil {
		return 0, err
	}
	if rss, ok := p.AppendMemory(nil, 0).Get(series.RSS); ok {
		return int64(rss), nil
	}
	return 0, errors.New("the system does not report resident memory")
}
