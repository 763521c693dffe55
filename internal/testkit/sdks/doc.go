// Package sdks holds tests in which the providers' official Go SDKs read
// replies through scopehttp.Transport. The replies come from package fakestream,
// on loopback, so the tests check both that the fakes are what an SDK expects and
// that scope counts what the SDK does. It is a module of its own because the SDKs
// are large.
package sdks
