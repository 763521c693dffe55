// Package phase records what a program says it is doing: its phases, and the
// tokens of its requests. Programs use it through package scope.
//
// Its code runs on the caller's goroutine, so it does little there. It adds
// events up in memory, under plain locks, and writes no file. About once a
// second the owner of a [Recorder] calls [Recorder.Drain], which turns what has
// changed into records. Those go to the recording and to package analyze.
//
// # Terms
//
// A phase is a named stretch of work, such as "load" or "decode". While it is
// open, the program holds a [Span] for it. Phases may nest and overlap, and may
// end on another goroutine than the one that began them.
//
// A group adds up phases. By default a phase belongs to the group of its own
// name. A group is open while at least one of its phases is, and the moments at
// which it opens and closes are its edges.
//
// A mark is a phase that lasts until the next mark. See [Recorder.Mark].
//
// A [Timer] follows one request from its start, through its tokens, to its end.
//
// A tick is a record of one moment. It holds a reading of some counters, such as
// CPU time, and what each group has done since the tick before. Ticks come at a
// regular pace, and also at edges, so that a short phase gets its own CPU time.
//
// The window is a fixed number of steps that are measured after some others have
// warmed the program up. See [Recorder.SetWindow].
//
// # Across processes
//
// Under "scope run", the profile is kept by the parent process. In the child, a
// Recorder from [NewForwarder] writes each event as a line of text, called a
// marker. In the parent, a [Remote] applies those lines to an ordinary Recorder.
package phase
