// Package planted holds tests that really cause each fault, and compare what
// was planted with what was diagnosed. They need a quiet machine and root.
//
//	SCOPE_TEST_ALL=1 go test ./internal/testkit/planted -v -trials 20 -timeout 1h
package planted
