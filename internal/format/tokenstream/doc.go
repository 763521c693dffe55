// Package tokenstream finds the tokens in an inference server's response.
//
// Packages scopehttp and loadgen feed a [Parser] the bytes of a body as they
// pass. The parser tells a token timer what arrived, and [Response.Outcome]
// decides how the request ended. The timer, in package phase, does the
// arithmetic. The parser keeps no generated text, and its memory is bounded.
//
// # Terms
//
// An event is one JSON value in a body. A framing is the way in which a body
// separates its events: server-sent events, JSON Lines, a JSON array, or
// Amazon's binary event stream. A reply that is not streamed is a single event.
//
// A dialect is one API's way of saying things. It names the API's routes, and
// the path at which each field lies in an event. A field is a fact that we look
// for, such as the answer's text or the count of prompt tokens.
//
// A choice is one of several replies to the same prompt. A delta is what one
// event adds to one choice. Usage is the engine's own count of tokens, and it
// is running if every event brings it up to date.
//
// # Flow
//
// The framing cuts the body into events. The scanner lists the values that lie
// at known paths. The dialect turns them into fields, which make up an event.
// The [Response] adds up the events, and in the end sets the engine's count
// against the text that was streamed.
package tokenstream
