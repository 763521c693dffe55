package subreaper

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/scope/scope/internal/system/procfs"
)

// current is the Reaper of the command that is running. The kernel has one
// setting for the whole process, so there is one Reaper at a time.
var current atomic.Pointer[Reaper]

// A Reaper adopts the orphans of one command, and reaps those that exit.
//
// This process can have other children. A shell that ends with "exec scope" leaves
// it the shell's background jobs, and their orphans come here too. These are
// called strangers. They are reaped, but are neither counted nor killed.
type Reaper struct {
	strangerGroups []int // the process groups that existed before the command
	hasStrangers   bool
	command        int
	stopReaping    func()

	mu       sync.Mutex
	reaped   procfs.Usage // since the last call of Adopted
	peak     int64
	doubtful bool
}

// Start makes this process a subreaper. Call it before the command starts, and
// [Reaper.Follow] after. Until [Reaper.Stop], start any other child with
// [procfs.StartHelper], or it will be reaped before its owner can wait for it.
func Start() (*Reaper, error) {
	strangers, err := procfs.OwnChildren()
	if err != nil {
		return nil, err
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("the kernel refused to make scope a subreaper: %w", err)
	}
	r := &Reaper{
		strangerGroups: []int{unix.Getpgrp()},
		// Process 1 is given every orphan of its container.
		hasStrangers: len(strangers) > 0 || os.Getpid() == 1,
		stopReaping:  func() {},
	}
	for _, pid := range strangers {
		if group, err := unix.Getpgid(pid); err == nil {
			r.strangerGroups = append(r.strangerGroups, group)
		}
	}
	return r, nil
}

// Follow begins to reap the orphans of a command that leads its own process
// group. The command itself is left for the caller to wait for.
func (r *Reaper) Follow(command int) {
	r.command = command
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)
	var reaping sync.WaitGroup
	reaping.Go(func() {
		r.reap() // One may have exited already.
		for range exits {
			began := time.Now()
			r.reap()
			// A pass asks about every orphan. When thousands come and go, resting in
			// proportion keeps that to a small share of a core.
			time.Sleep(min(20*time.Since(began), 200*time.Millisecond))
		}
	})
	r.stopReaping = sync.OnceFunc(func() {
		signal.Stop(exits)
		close(exits)
		reaping.Wait()
	})
	current.Store(r)
}

// Stop ends the adopting and the reaping. It neither waits for nor signals an
// orphan that still runs, which passes to init when this process exits.
func (r *Reaper) Stop() {
	current.CompareAndSwap(r, nil)
	r.stopReaping()
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0) // The same call worked in Start.
}

// Adopted returns the running orphans of the command that is being followed, and
// all that was used by those which were reaped since the last call. It returns
// nothing when no command is being followed.
func Adopted() (pids []int, reaped procfs.Usage) {
	r := current.Load()
	if r == nil {
		return nil, procfs.Usage{}
	}
	pids = r.Running()
	r.mu.Lock()
	defer r.mu.Unlock()
	reaped = r.reaped
	r.reaped = procfs.Usage{}
	return pids, reaped
}

// Running returns the command's orphans that have not exited.
func (r *Reaper) Running() []int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reapLocked()
}

// Peak returns the most resident memory, in bytes, that any one reaped orphan
// held. The kernel keeps it, so it covers an orphan too brief to be sampled.
func (r *Reaper) Peak() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.peak
}

// Doubtful reports whether an orphan was counted that may be a stranger's. Once
// a process has left its process group, nothing tells where it came from.
func (r *Reaper) Doubtful() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.doubtful
}

// Kill ends the orphans, and then their children as those are handed over. It
// waits for at most limit until they are gone. With strangers about it kills
// nothing, since it could hit one of theirs.
func (r *Reaper) Kill(limit time.Duration) {
	if r.hasStrangers {
		return
	}
	deadline := time.Now().Add(limit)
	for r.killRunning() > 0 && time.Now().Before(deadline) {
		time.Sleep(5 * time.Millisecond)
	}
}

// killRunning returns how many orphans it signalled. It holds the lock so that
// none is reaped meanwhile, which would free its id for an unrelated process.
func (r *Reaper) killRunning() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	running := r.reapLocked()
	for _, pid := range running {
		_ = unix.Kill(pid, unix.SIGKILL) // It may have become another user's.
	}
	return len(running)
}

func (r *Reaper) reap() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reapLocked()
}

// reapLocked reaps each child that has exited, and returns the command's orphans
// that have not. It asks about each by its id, because a wait for any child could
// take the status of the command or of a helper.
func (r *Reaper) reapLocked() (running []int) {
	children, _ := procfs.OwnChildren() // Start found that they can be listed.
	for _, pid := range children {
		group, err := unix.Getpgid(pid)
		if err != nil || pid == r.command {
			continue
		}
		var usage unix.Rusage
		exited, err := unix.Wait4(pid, nil, unix.WNOHANG, &usage)
		if err != nil || slices.Contains(r.strangerGroups, group) {
			continue
		}
		if r.hasStrangers && group != r.command {
			r.doubtful = true
		}
		if exited == pid {
			r.count(&usage)
		} else {
			running = append(running, pid)
		}
	}
	return running
}

// count adds what a reaped orphan used, with the children that it had reaped.
func (r *Reaper) count(usage *unix.Rusage) {
	const blockBytes = 512
	r.reaped.CPU += usage.Utime.Nano() + usage.Stime.Nano()
	r.reaped.Minor += procfs.Wide(usage.Minflt)
	r.reaped.Major += procfs.Wide(usage.Majflt)
	r.reaped.Read += procfs.Wide(usage.Inblock) * blockBytes
	r.reaped.Written += procfs.Wide(usage.Oublock) * blockBytes
	r.peak = max(r.peak, procfs.Wide(usage.Maxrss)<<10)
}
