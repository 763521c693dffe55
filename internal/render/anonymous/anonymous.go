// Package anonymous takes out of a run what identifies its machines and its users.
// It is the work behind --anonymize, and comes between reading a run and
// rendering it. The stored files do not change.
//
// Host names, addresses, URLs and folders are cut out wherever they appear, and a
// "…" marks the place. Request IDs and the values of attributes become pseudonyms,
// so that the figures can still be told apart by them. Secrets are not this
// package's concern: they were masked before the run was stored.
package anonymous

import (
	"crypto/rand"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/scope/scope/profile"
)

// gone marks the place of what was cut out.
const gone = "…"

// A Filter rewrites the strings of one run. A nil Filter changes nothing.
type Filter struct {
	// known replaces the exact strings that the run showed to be private.
	known *strings.Replacer
	// hosts matches the names of the machines that the run mentions, or is nil.
	hosts *regexp.Regexp
	// key makes pseudonyms that cannot be checked against a guess.
	key string

	// renamed and taken keep two names distinct when their remains are the same.
	renamed map[string]string
	taken   map[string]bool
}

// Apply changes run. It returns the Filter, for the names and requests that are
// read from the run's recording afterwards.
func Apply(run *profile.Run) *Filter {
	f := &Filter{key: rand.Text(), renamed: map[string]string{}, taken: map[string]bool{}}
	f.learn(run)

	if len(run.Command) > 0 {
		program := run.Command[0]
		run.Command = []string{program[strings.LastIndexAny(program, `/\`)+1:]}
	}
	run.Host.Hostname = ""
	for i := range run.Ranks {
		run.Ranks[i].Hostname = ""
	}
	if run.Exit != nil {
		run.Exit.StderrTail = ""
	}
	f.walk(reflect.ValueOf(run).Elem())
	return f
}

// learn finds what the run itself shows to be private.
func (f *Filter) learn(run *profile.Run) {
	found := map[string]bool{}
	collectErrors(reflect.ValueOf(run), found)
	messages := longestFirst(found)
	f.hosts = anyWord(hostsOf(run, messages))
	pairs := f.knownPairs(run)
	f.known = strings.NewReplacer(pairs...)
	// The errors are cut with what is known so far, and then become known themselves.
	f.known = strings.NewReplacer(append(f.errorPairs(run, messages), pairs...)...)
}

// knownPairs lists private strings, each followed by its replacement.
func (f *Filter) knownPairs(run *profile.Run) (pairs []string) {
	for i, device := range run.Devices {
		if device.UUID != "" {
			pairs = append(pairs, device.UUID, fmt.Sprint("card-", i))
		}
	}
	// This path may hold spaces, at which the pattern for paths would stop.
	if run.Model != nil && strings.ContainsAny(run.Model.Path, `/\`) {
		pairs = append(pairs, run.Model.Path, cutPath(run.Model.Path))
	}
	return append(pairs, f.mentionPairs(run)...)
}

// hostsOf lists the machines that a run names. A name that is plainly a host's in
// one place can then be found in another, where nothing marks it as one.
func hostsOf(run *profile.Run, errorMessages []string) (hosts []string) {
	own := []string{run.Host.Hostname}
	for _, rank := range run.Ranks {
		own = append(own, rank.Hostname)
	}
	for _, name := range own {
		short, _, _ := strings.Cut(name, ".")
		hosts = append(hosts, name, short)
	}
	for _, s := range slices.Concat(run.Command, run.Notes) {
		hosts = append(hosts, hostsInAddresses(s)...)
	}
	for backend := range run.Attrs["backend"] {
		hosts = append(hosts, hostsInAddresses(backend)...)
	}
	for _, message := range errorMessages {
		hosts = append(hosts, hostsInError(message)...)
	}
	return hosts
}

// Name returns s without what identifies a machine. Different names stay
// different, since they are keys: the second to come out the same gets a "(2)".
func (f *Filter) Name(s string) string {
	if f == nil {
		return s
	}
	if name, seen := f.renamed[s]; seen {
		return name
	}
	remains := f.text(s)
	if remains == s {
		return s
	}
	name := remains
	for n := 2; f.taken[name]; n++ {
		name = fmt.Sprintf("%s (%d)", remains, n)
	}
	f.renamed[s] = name
	f.taken[name] = true
	return name
}

// text cuts out of s all that the filter knows or recognises.
func (f *Filter) text(s string) string {
	return cutWords(f.hosts, cutPatterns(f.known.Replace(s)))
}
