package subreaper

import (
	"fmt"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/scope/scope/internal/testkit/testenv"
)

// follow runs a script that prints its daemon's id. It returns once the script has
// exited, which makes the daemon an orphan.
func follow(t *testing.T, script string) (r *Reaper, daemon int) {
	r, err := Start()
	if err != nil {
		testenv.Missing(t, "needs a subreaper: %v", err)
	}
	t.Cleanup(r.Stop)
	cmd := exec.Command("sh", "-c", script)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out := testenv.Must(cmd.StdoutPipe())
	testenv.Check(cmd.Start())
	r.Follow(cmd.Process.Pid)
	testenv.Must(fmt.Fscan(out, &daemon))
	testenv.Check(cmd.Wait()) // this fails if the Reaper took the command's status
	return r, daemon
}

// sleeper prints its id only after it has left the command's group. The command
// waits for that, by reading the id and passing it on.
const sleeper = `echo $(setsid sh -c 'echo $$; exec sleep 60 >/dev/null' &)`

func TestOrphanIsListedUntilKilledAndThenCountedOnce(t *testing.T) {
	r, daemon := follow(t, sleeper)
	if running, _ := Adopted(); !slices.Equal(running, []int{daemon}) || r.Doubtful() {
		t.Errorf("the orphans are %v, want %d and no doubt", running, daemon)
	}
	r.Kill(10 * time.Second)
	running, used := Adopted()
	if running != nil || unix.Kill(daemon, 0) == nil {
		t.Errorf("%v still run, or %d was not reaped", running, daemon)
	}
	if used.Minor == 0 || r.Peak() < 100<<10 {
		t.Errorf("a shell and sleep used %+v, with a peak of %d bytes", used, r.Peak())
	}
	if _, again := Adopted(); again.Minor != 0 {
		t.Errorf("%+v was reported twice", again)
	}
}

func TestStrangersAreNeitherCountedNorKilled(t *testing.T) {
	stranger := exec.Command("sleep", "60")
	testenv.Check(stranger.Start())
	r, daemon := follow(t, sleeper)
	r.Kill(10 * time.Second)
	if running := r.Running(); !slices.Equal(running, []int{daemon}) || !r.Doubtful() {
		t.Errorf("the orphans are %v, want %d with a doubt", running, daemon)
	}
	r.Stop()
	if running, _ := Adopted(); running != nil {
		t.Errorf("after Stop there are %v", running)
	}
	for _, pid := range []int{stranger.Process.Pid, daemon} {
		if err := unix.Kill(pid, unix.SIGKILL); err != nil {
			t.Errorf("process %d was gone already: %v", pid, err)
		}
		testenv.Must(unix.Wait4(pid, nil, 0, nil))
	}
}
