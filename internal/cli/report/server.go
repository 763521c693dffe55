package report

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/query"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/profile"
)

const (
	// serverTimeout is well above the time that Debug allows itself for one answer.
	serverTimeout = 2 * time.Minute
	// maxAnswer is well above the largest answer that Debug gives.
	maxAnswer = 256 << 20
)

// A server is a live program that has mounted scopehttp.Debug.
type server struct {
	base   *url.URL
	client http.Client
}

func newServer(address string) (*server, error) {
	base, err := url.Parse(address)
	if err != nil {
		// The error of Parse repeats the address, which may hold a password.
		return nil, fmt.Errorf("that address cannot be read: %w", errors.Unwrap(err))
	}
	if path.Base(base.Path) == store.RunFile {
		base.Path = path.Dir(base.Path)
	}
	return &server{base: base, client: http.Client{Timeout: serverTimeout}}, nil
}

func (s *server) HasRecording() bool { return true }

func (s *server) NeedsSaving() bool { return false }

func (s *server) Close() { s.client.CloseIdleConnections() }

// get passes one of Debug's answers to read, and returns the notes that came with it.
func (s *server) get(file string, params url.Values, read func(io.Reader) error) (notes []string, err error) {
	address := s.base.JoinPath(file)
	// What the user put in the address stays, since a proxy in front may want it.
	all := address.Query()
	for key, values := range params {
		all[key] = values
	}
	address.RawQuery = all.Encode()
	shown := s.base.Host + address.Path

	response, err := s.client.Get(address.String())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", shown, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, refusal(shown, response)
	}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		return nil, fmt.Errorf("%s is a web page: give the address at which the program mounts scopehttp.Debug, of this release or a later one", shown)
	}
	if err := read(io.LimitReader(response.Body, maxAnswer)); err != nil {
		return nil, fmt.Errorf("%s: %w", shown, err)
	}
	for _, escaped := range response.Header.Values(query.NoteHeader) {
		if note, err := url.PathUnescape(escaped); err == nil {
			notes = append(notes, note)
		}
	}
	return notes, nil
}

// refusal words an answer that is not a success. Debug gives its reason on one line.
func refusal(address string, response *http.Response) error {
	if response.StatusCode == http.StatusNotFound {
		return fmt.Errorf("%s: %s; give the address at which the program mounts scopehttp.Debug", address, response.Status)
	}
	reason, _ := bufio.NewReader(io.LimitReader(response.Body, 500)).ReadString('\n')
	return fmt.Errorf("%s: %s: %s", address, response.Status, strings.TrimSpace(reason))
}

func (s *server) Run(stretch replay.Range, visit func(profile.Record)) (*profile.Run, error) {
	var run *profile.Run
	_, err := s.get(store.RunFile, query.EncodeRange(stretch), func(body io.Reader) (err error) {
		run, err = store.DecodeRun(body, "the answer")
		return err
	})
	if err != nil {
		return nil, err
	}
	if !stretch.IsZero() && run.Stretch == nil {
		// The first release ignores the question, and answers with the whole run.
		return nil, errors.New("that program's scope is too old to report a stretch of time")
	}
	if visit == nil {
		return run, nil
	}

	notes, err := s.get(query.RecordsFile, query.EncodeRange(stretchOf(run)), func(body io.Reader) error {
		return readRecords(body, visit)
	})
	if err != nil {
		return nil, err
	}
	run.Notes = append(run.Notes, notes...)
	return run, nil
}

func readRecords(body io.Reader, visit func(profile.Record)) error {
	records := profile.NewReader(body)
	for {
		record, err := records.Read()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is an answer that was cut short.
			return nil
		}
		if err != nil {
			return err
		}
		visit(record)
	}
}

func (s *server) Select(stretch replay.Range, filter query.Filter, yield func(profile.Request) bool) ([]string, error) {
	params := query.EncodeRange(stretch)
	filter.Encode(params)
	return s.get(query.RequestsFile, params, func(body io.Reader) error {
		lines := bufio.NewScanner(body)
		for lines.Scan() {
			var request profile.Request
			if err := json.Unmarshal(lines.Bytes(), &request); err != nil {
				return err
			}
			if !yield(request) {
				return nil
			}
		}
		return lines.Err()
	})
}
