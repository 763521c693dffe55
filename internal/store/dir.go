// Package store keeps a run's files. It claims a directory, writes to it without
// ever making a caller wait, keeps it within the disk limit, and reads it back.
//
// The store knows where bytes go, but not what they mean: package tiers makes them,
// and package replay turns them back into a run. docs/recording.md describes the
// files. These terms are used throughout:
//
//   - The recording holds the detail of the recent past, which is every record. It
//     has two files, and the older is deleted when the newer is full.
//   - The history is a folder beside it. It holds summaries of the run's whole life,
//     and the requests that were saved from deleted files of the recording.
//   - A tier is the summaries whose intervals have one length, such as five minutes.
//   - A segment is one file of the history, and the unit that is deleted to make room.
//   - A block is one gzip member of any of these files, stamped with its time.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// The files of a run.
const (
	RunFile       = "run.json"
	PageFile      = "report.html"
	RecordingFile = "samples.jsonl.gz"
	// OlderFile is the part of the recording that came before RecordingFile.
	OlderFile = "samples.1.jsonl.gz"
	// HistoryDir is the folder of the history.
	HistoryDir = "samples.history"
	// CPUProfileFile is Go's CPU profile, if one was asked for.
	CPUProfileFile = "cpu.pprof"
	// RankPrefix begins the name of one rank's part of a directory.
	RankPrefix = "rank-"

	lockFile      = ".lock"
	missingFile   = ".missing"
	nextFile      = RecordingFile + ".tmp"
	segmentSuffix = ".jsonl.gz"
	previousDir   = "previous"
)

// runFiles are moved together. The recording is last, so that a kill half way
// leaves a directory that is still known to hold a run.
var runFiles = []string{RunFile, PageFile, CPUProfileFile, missingFile, nextFile, HistoryDir, OlderFile, RecordingFile}

// maxSharers is how many profiles of one process can ask for the same directory.
const maxSharers = 1000

var errHeld = errors.New("another scope is writing there")

// A Dir is a directory that this process alone writes a run to.
type Dir struct {
	// Path is absolute, since the program may change its working directory.
	Path string
	// Note says why Path is not the directory that was asked for.
	Note string
	lock *os.File
}

// Claim makes and locks the directory at path, and moves any earlier run in
// it aside. If a live profile holds it, Claim takes a subdirectory.
func Claim(path string) (*Dir, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	d, err := claim(abs)
	for n := 1; errors.Is(err, errHeld) && n <= maxSharers; n++ {
		sub := "pid-" + strconv.Itoa(os.Getpid())
		if n > 1 {
			sub += "-" + strconv.Itoa(n)
		}
		d, err = claim(filepath.Join(abs, sub))
		if err == nil {
			d.Note = fmt.Sprintf("another profile was writing to %s, so this one is in %s", path, filepath.Join(path, sub))
		}
	}
	return d, err
}

func claim(path string) (*Dir, error) {
	d, err := Lock(path)
	if err != nil {
		return nil, err
	}
	if err := keepEarlier(path); err != nil {
		d.Release()
		return nil, err
	}
	return d, nil
}

// Lock makes and locks the directory at path, and fails if another process has it.
func Lock(path string) (*Dir, error) {
	if err := os.MkdirAll(path, 0o755); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(path, lockFile), os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	if heldByOther(lock, true) {
		_ = lock.Close() // Nothing was written.
		return nil, fmt.Errorf("%s: %w", path, errHeld)
	}
	return &Dir{Path: path, lock: lock}, nil
}

// Release lets another profile use the directory.
func (d *Dir) Release() {
	// A child between fork and exec shares the lock, so closing is not enough.
	unlock(d.lock)
	_ = d.lock.Close() // Nothing was written.
}

// Live reports whether a running profile holds the directory.
func Live(path string) bool {
	lock, err := os.Open(filepath.Join(path, lockFile))
	if err != nil {
		return false
	}
	defer lock.Close()
	defer unlock(lock)
	return heldByOther(lock, false)
}

// HasRun reports whether path holds a run.json or a recording.
func HasRun(path string) bool {
	return exists(filepath.Join(path, RunFile)) || exists(filepath.Join(path, RecordingFile))
}

// hasRunFiles also finds a history whose recording was deleted by hand.
func hasRunFiles(path string) bool { return HasRun(path) || exists(filepath.Join(path, HistoryDir)) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// keepEarlier moves the run in path to previous/, and the one that was there
// to the next free number beneath it.
func keepEarlier(path string) error {
	if !hasRunFiles(path) {
		return nil
	}
	previous := filepath.Join(path, previousDir)
	if hasRunFiles(previous) {
		entries, err := os.ReadDir(previous)
		if err != nil {
			return err
		}
		highest := 0
		for _, e := range entries {
			n, _ := strconv.Atoi(e.Name()) // Other names count as 0.
			highest = max(highest, n)
		}
		if err := moveRun(previous, filepath.Join(previous, strconv.Itoa(highest+1))); err != nil {
			return err
		}
	}
	return moveRun(path, previous)
}

func moveRun(from, to string) error {
	if err := os.MkdirAll(to, 0o755); err != nil {
		return fmt.Errorf("keeping the earlier run: %w", err)
	}
	for _, name := range runFiles {
		err := os.Rename(filepath.Join(from, name), filepath.Join(to, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("keeping the earlier run: %w", err)
		}
	}
	return nil
}

// WriteFile replaces a file by renaming, so that no reader sees half of it.
func WriteFile(path string, data []byte) error {
	tmp := fmt.Sprintf("%s.%d.tmp", path, os.Getpid())
	err := os.WriteFile(tmp, data, 0o644)
	if err == nil {
		err = os.Rename(tmp, path)
	}
	if err != nil {
		_ = os.Remove(tmp) // It may never have been made.
	}
	return err
}
