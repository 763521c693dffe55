package cmdline

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/scope/scope/internal/format/engines"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/text"
)

const (
	// smallDigits allows a context of 1048576 tokens, but no card or phone number.
	smallDigits = 7
	portDigits  = 5

	unit   = `(?:[kKmMgGtT](?:i?[bB])?|[nuµm]?s|[bBh%])`
	number = `-?(?:\d{1,13}(?:\.\d{1,6})?|\.\d{1,6})(?:e-?\d\d?)?` + unit + `?`
	// A choice is written as a name is, or as a device: flash_attn, EAGLE3, Vulkan0.
	choice = `(?:[A-Z]?` + lowerWord + `|` + upperWord + `)(?:[-_](?:` + lowerWord + `|` + upperWord + `)){0,3}`
)

var (
	// numbers also covers ranges and llama-bench's steps: 0-3, 1-16*2.
	numbers = compile(number + `(?:[-,/:+*x]` + number + `){0,31}`)
	hexMask = compile(`0x[0-9a-fA-F]{1,64}`)
	choices = compile(choice + `(?:[,/]` + choice + `){0,15}`)
	// A model has an owner or a tag, or else a short name in lower case.
	modelName = compile(`[\w.-]{1,40}(?:/[\w.-]{1,96}){1,2}(?::[\w.-]{1,32})?|[a-z][a-z\d.-]{0,31}:[\w.-]{1,32}|[a-z]{2,12}(?:[-.]?\d{1,3}b?|-[a-z]{2,12}){0,3}`)
	// numberType is a type of weights or of the KV cache: bf16, q8_0, Q4_K_M, fp8_e4m3.
	numberType = compile(`(?i)(?:b?f|fp|b?float|u?int|mxfp|nvfp)(?:4|8|16|32|64)(?:_e\dm\d)?|i?q\d(?:_(?:[01kslm]|nl|x?xs)){1,2}`)
	device     = compile(`(?:cuda|xpu):\d\d?`)
	// A listener's address is as harmless as a URL's host.
	address = compile(`(?:localhost|\d{1,3}(?:\.\d{1,3}){3}|\[::1?\])(?::\d{1,5})?|:\d{1,5}|::1?`)
)

// commonWords tell nothing private, wherever they stand: settings, and the
// programs and subcommands with which a command is launched.
var commonWords = strings.Fields(`
	true false True False on off yes no auto none all default half cpu gpu cuda mps rocm vulkan gloo nccl
	json jsonl csv md text debug info warn warning error
	run serve bench test exec launch start generate chat latency throughput
	env sh bash python python3 uv node go docker taskset numactl nice timeout stdbuf
	torchrun torch.distributed.run accelerate deepspeed mpirun srun scope`)

var schemes = strings.Fields(`http https ws wss grpc grpcs tcp udp ssh ftp s3 gs hf redis rediss
	postgres postgresql mysql mongodb mongodb+srv amqp amqps nats socks5`)

// harmless returns what may be stored of a value in any program's command line,
// or false if that is nothing.
func (r *reader) harmless(arg string) (masked string, ok bool) {
	switch {
	case arg == "", smallNumber(arg), slices.Contains(commonWords, arg):
		return arg, true
	case numberType().MatchString(arg), device().MatchString(arg), address().MatchString(arg):
		return arg, true
	}
	if e := engines.Named(arg); e != nil && slices.Contains(e.Programs, arg) {
		return arg, true
	}
	if scheme, rest, isURL := strings.Cut(arg, "://"); isURL && slices.Contains(schemes, scheme) {
		return scheme + "://" + mask.Address(rest), true
	}
	if r.exists(arg) {
		return text.Clip(arg, maxArg), true
	}
	return "", false
}

// fits reports whether arg has the shape of a setting's value. The shape is
// checked because a flag can mean something else in another version or program.
func fits(arg string, kind engines.Kind) bool {
	switch kind {
	case engines.Numbers:
		return numbers().MatchString(arg) || hexMask().MatchString(arg)
	case engines.Choice:
		return choices().MatchString(arg)
	case engines.Model:
		return modelName().MatchString(arg)
	default:
		return false
	}
}

// smallNumber reports whether arg is a number, or a list of them, with few digits in all.
func smallNumber(arg string) bool { return digits(arg) <= smallDigits && numbers().MatchString(arg) }

func digits(s string) (n int) {
	for _, c := range s {
		if '0' <= c && c <= '9' {
			n++
		}
	}
	return n
}

// existsIn returns a test for whether a path exists, with relative ones taken from dir.
func existsIn(dir string) func(path string) bool {
	return func(path string) bool {
		// On Windows, "ANYTHING/.." exists, and looking for \\NAME\x asks the network.
		climbsBack := strings.Contains(strings.TrimLeft(path, `./\`), "..")
		isRemote := len(filepath.VolumeName(path)) > len("C:")
		if path == "" || climbsBack || isRemote {
			return false
		}
		if dir != "" && !filepath.IsAbs(path) {
			// filepath.Join would resolve a leading ".." as text, and dir may be a link.
			path = dir + string(filepath.Separator) + path
		}
		_, err := os.Lstat(path)
		return err == nil
	}
}
