// Package consumers tests scope's reports with the programs that read them: a
// browser, benchstat and a Markdown renderer. It is a module of its own for
// their sake.
package consumers
