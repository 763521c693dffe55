// Package subreaper keeps hold of a command's descendants when their parents exit.
//
// An orphan is a process whose parent has exited. Linux normally hands it to
// init, where nothing connects it with the command any more. That is how a worker
// that turns itself into a daemon (fork, setsid, fork) would escape a profile. A
// subreaper is a process that has asked to be given the orphans among its
// descendants instead. In return it must reap them: collect the status of each
// one that exits, so that it does not linger as a zombie.
//
// Package procprofile makes scope a subreaper for as long as a command runs, and
// the sampler's walk of the process tree asks here for the orphans. Only Linux has
// subreapers, so the package is empty elsewhere.
package subreaper
