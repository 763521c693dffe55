// Package store keeps a run's files: it claims a directory, appends to the
// recording without ever making a caller wait, and reads runs back.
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
	// OlderFile is the part of a recording before its last checkpoint at the disk cap.
	OlderFile = "samples.1.jsonl.gz"
	// CPUProfileFile is Go's CPU profile, if one was asked for.
	CPUProfileFile = "cpu.pprof"
	// RankPrefix begins the name of one rank's part of a directory.
	RankPrefix = "rank-"

	lockFile    = ".lock"
	previousDir = "previous"
)

var runFiles = []string{RunFile, PageFile, CPUProfileFile, OlderFile, RecordingFile}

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
	for n := 1; errors.Is(err, errHeld) && n <= 1000; n++ {
		sub := "pid-" + strconv.Itoa(os.Getpid())
		if n > 1 {
			sub += "-" + strconv.Itoa(n)
		}
		if d, err = claim(filepath.Join(abs, sub)); err == nil {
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
		_ = lock.Close() // nothing was written
		return nil, fmt.Errorf("%s: %w", path, errHeld)
	}
	return &Dir{Path: path, lock: lock}, nil
}

// Release lets another profile use the directory.
func (d *Dir) Release() {
	// A child between fork and exec shares the lock, so closing is not enough.
	unlock(d.lock)
	_ = d.lock.Close() // nothing was written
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

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// keepEarlier moves the run in path to previous/, and the one that was there
// to the next free number beneath it.
func keepEarlier(path string) error {
	if !HasRun(path) {
		return nil
	}
	previous := filepath.Join(path, previousDir)
	if HasRun(previous) {
		entries, err := os.ReadDir(previous)
		if err != nil {
			return err
		}
		highest := 0
		for _, e := range entries {
			n, _ := strconv.Atoi(e.Name()) // other names count as 0
			highest = max(highest, n)
		}
		if err := moveRun(previous, filepath.Join(previous, strconv.Itoa(highest+1))); err != nil {
			return err
		}
	}
	return moveRun(path, previous)
}

func moveRun(from, to string) error {
	err := os.MkdirAll(to, 0o755)
	for _, name := range runFiles {
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			err = os.Rename(filepath.Join(from, name), filepath.Join(to, name))
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("keeping the earlier run: %w", err)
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
		_ = os.Remove(tmp) // it may never have been made
	}
	return err
}
