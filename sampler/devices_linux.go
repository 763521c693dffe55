package sampler

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/system/procfs"
	"github.com/scope/scope/profile"
)

const (
	maxDisks = 32
	// maxDeviceNames bounds the names that a deviceFilter remembers.
	maxDeviceNames = 4096
)

// A deviceFilter tells real disks or network interfaces from those that repeat
// their traffic. Devices come and go, so it looks again when it meets a new name.
type deviceFilter struct {
	list     func() []string
	physical map[string]bool
	// listed holds what list returned in this round of readings, if isFresh.
	listed  []string
	isFresh bool
}

// beginRound lets the filter list the devices once more.
func (f *deviceFilter) beginRound() {
	f.isFresh = false
	if f.physical == nil || len(f.physical) > maxDeviceNames {
		f.physical = map[string]bool{}
	}
}

func (f *deviceFilter) isPhysical(name []byte) bool {
	if physical, known := f.physical[string(name)]; known {
		return physical
	}
	if !f.isFresh {
		shortages := procfs.Shortages()
		f.listed = f.list()
		if procfs.Shortages() != shortages {
			return false // The list may be wrong, so the answer is not remembered.
		}
		f.isFresh = true
	}
	physical := slices.Contains(f.listed, string(name))
	f.physical[string(name)] = physical
	return physical
}

// A diskReader reads each physical disk as a source of its own.
type diskReader struct {
	diskstats *procfs.File
	filter    deviceFilter
	sampled   []string
}

func newDiskReader(root string, diskstats *procfs.File) diskReader {
	list := func() []string { return procfs.PhysicalDisks(root) }
	return diskReader{diskstats: diskstats, filter: deviceFilter{list: list}}
}

func (d *diskReader) sample(s *Sampler, reader *procfs.Reader) {
	from := time.Now()
	d.filter.beginRound()
	procfs.ParseDiskstats(reader.Bytes(d.diskstats), func(name []byte, t procfs.DiskTraffic) {
		neverUsed := t.Read+t.Written == 0
		if neverUsed || !d.filter.isPhysical(name) {
			return
		}
		if !slices.Contains(d.sampled, string(name)) {
			if len(d.sampled) >= maxDisks {
				s.note(fmt.Sprintf("disks lists only the first %d", maxDisks))
				return
			}
			d.sampled = append(d.sampled, string(name))
		}
		s.sink.Sample(series.DiskPrefix+string(name), from, profile.Values{
			{Name: series.DiskRead, V: float64(t.Read)},
			{Name: series.DiskWritten, V: float64(t.Written)},
			{Name: series.DiskBusy, V: float64(t.Busy)},
		})
	})
}

// A networkReader adds up the interfaces of the process's network namespace.
type networkReader struct {
	procDir string
	// netdev stays with the namespace in which it was opened, whose name is namespace.
	netdev    *procfs.File
	namespace string

	filter         deviceFilter
	received, sent procfs.Counter[networkInterface]
}

type networkInterface struct{ namespace, name string }

func newNetworkReader(root, procDir string) networkReader {
	list := func() []string { return procfs.PhysicalInterfaces(root) }
	n := networkReader{procDir: procDir, filter: deviceFilter{list: list}}
	n.followNamespace()
	return n
}

// followNamespace opens the counters again if the process has entered another namespace.
func (n *networkReader) followNamespace() {
	// The link cannot be read for another user's process, or after an exit.
	namespace, err := os.Readlink(filepath.Join(n.procDir, "ns/net"))
	if n.netdev != nil && (err != nil || namespace == n.namespace) {
		return
	}
	n.netdev.Close()
	n.netdev = procfs.Hold(filepath.Join(n.procDir, "net/dev"))
	n.namespace = namespace
}

// append counts the interfaces that have hardware behind them. If there are none,
// as in a container, it counts all but loopback.
func (n *networkReader) append(dst profile.Values, reader *procfs.Reader) profile.Values {
	n.followNamespace()
	n.filter.beginRound()
	netdev := reader.Bytes(n.netdev)
	hasPhysical := false
	procfs.ParseNetDev(netdev, func(name []byte, _, _ int64) {
		hasPhysical = hasPhysical || n.filter.isPhysical(name)
	})
	procfs.ParseNetDev(netdev, func(name []byte, received, sent int64) {
		if string(name) == "lo" || (hasPhysical && !n.filter.isPhysical(name)) {
			return
		}
		source := networkInterface{n.namespace, string(name)}
		n.received.Add(source, received)
		n.sent.Add(source, sent)
	})
	received, _ := n.received.Total()
	sent, ok := n.sent.Total()
	if ok {
		dst.Add(series.Received, received)
		dst.Add(series.Sent, sent)
	}
	return dst
}
