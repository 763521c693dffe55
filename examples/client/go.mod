module github.com/scope/scope/examples/client

go 1.25.0

require (
	github.com/openai/openai-go/v3 v3.105.0
	github.com/scope/scope v0.0.0
)

replace github.com/scope/scope => ../..
