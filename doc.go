// Package scope tells how fast LLM inference ran, how much memory it took, and why.
//
// [Start] samples the process, its children and its GPUs in the background.
// [Phase] marks stretches of work, and a [TokenTimer] times one request's tokens:
//
//	defer scope.Start("out").Stop()
//
//	load := scope.Phase("load")
//	model := mustLoad(path)
//	load.End()
//
//	timer := scope.NewTokenTimer()
//	defer timer.End()
//	defer scope.Phase("decode").End()
//	for tok := range model.Generate(prompt) {
//		timer.Token()
//		fmt.Print(tok)
//	}
//
// Stop writes out/run.json: throughput, latency percentiles, the peaks of each
// group of phases, and what limited each. out/report.html draws the same. The
// command "scope report out" prints it, and rebuilds both from the recording if
// the program never reached Stop.
//
// A server can keep a profile open for weeks. [Load] and [Requests] then give any
// stretch of its time, and the requests that ended in it.
//
// # The current profile
//
// Package-level functions go to the most recently started profile that still
// runs. With none they do nothing, in a few nanoseconds, so instrumentation can
// stay in the code. Under the command "scope run" they reach its profile.
//
//	defer scope.Start(os.Getenv("SCOPE_DIR")).Stop() // off unless that is set
//
// # Safety
//
// Everything here is safe for concurrent use, on a zero value, and after Stop.
// scope never panics, exits or handles signals, and its memory and disk use are
// capped. What could not be measured is absent from run.json, with a note why.
package scope
