package scope_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// answer times one request of three tokens.
func answer(p *scope.Profile, id string) {
	timer := p.NewTokenTimer()
	timer.SetID(id)
	timer.Add(3)
	timer.End()
}

func ExampleBetween() {
	dir, err := os.MkdirTemp("", "run")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	p := scope.Start(dir)
	answer(p, "before")
	time.Sleep(50 * time.Millisecond)
	deployed := time.Now()
	time.Sleep(50 * time.Millisecond)
	answer(p, "after-1")
	answer(p, "after-2")
	p.Stop()

	sinceDeploy := scope.Between(deployed, time.Time{})
	run, err := scope.Load(dir, sinceDeploy)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(run.Throughput.Requests.OK, "requests,", run.Throughput.OutputTokens, "tokens")
	for request, err := range scope.Requests(dir, sinceDeploy) {
		fmt.Println(request.ID, request.Outcome, err)
	}
	// Output:
	// 2 requests, 6 tokens
	// after-1 ok <nil>
	// after-2 ok <nil>
}

func TestLoadARunThatIsStillGoing(t *testing.T) {
	dir := t.TempDir()
	p := scope.Start(dir)
	defer p.Stop()
	answer(p, "a")
	answer(p, "b")
	p.Fail(os.ErrClosed) // which flushes
	if run := testenv.Must(scope.Load(dir)); run.Status != profile.StatusRunning {
		t.Errorf("its status is %s", run.Status)
	}
	for range scope.Requests(dir, scope.LoadOption{}) {
		break // leaving the loop early must be safe
	}

	_, err := scope.Load(dir, scope.Between(time.Now().Add(time.Hour), time.Time{}))
	if err == nil || !strings.Contains(err.Error(), "the run covers") {
		t.Errorf("a stretch in the future gives %v", err)
	}
	var errs []error
	for _, err := range scope.Requests(filepath.Join(dir, "nowhere")) {
		errs = append(errs, err)
	}
	if len(errs) != 1 || errs[0] == nil {
		t.Errorf("a directory that is not there gives %v", errs)
	}
}
