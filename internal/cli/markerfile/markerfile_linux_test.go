package markerfile

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

// follow returns a File, and a channel with its lines and, after "lost: ", its losses.
func follow(t *testing.T) (*File, <-chan string) {
	f := testenv.Must(Create())
	heard := make(chan string, 1000)
	f.Follow(Handler{
		Line: func(line []byte, _ bool) { heard <- string(line[:min(len(line), 20)]) },
		Lost: func(why string) { heard <- "lost: " + why },
		Note: func(note string) { t.Error(note) },
	})
	t.Cleanup(func() {
		f.Close()
		Remove(f.Path, 0)
	})
	return f, heard
}

func shell(path, script string) *exec.Cmd {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Env = append(os.Environ(), "M="+path)
	cmd.Dir = "/"
	cmd.Stderr = os.Stderr
	return cmd
}

func expect(t *testing.T, heard <-chan string, want ...string) {
	t.Helper()
	for _, part := range want {
		if got := <-heard; !strings.Contains(got, part) {
			t.Fatalf("got %q, want %q", got, part)
		}
	}
}

func TestTruncationIsTold(t *testing.T) {
	f, heard := follow(t)
	testenv.Check(shell(f.Path, `echo a long line >> $M`).Run())
	expect(t, heard, "a long line")
	testenv.Check(shell(f.Path, `echo short > $M`).Run())
	expect(t, heard, "truncated", "short")
}

func TestRemovedFileIsMadeAgain(t *testing.T) {
	f, heard := follow(t)
	old := testenv.Must(os.OpenFile(f.Path, os.O_WRONLY|os.O_APPEND, 0))
	defer old.Close()
	testenv.Check(os.RemoveAll(filepath.Dir(f.Path)))
	f.check()
	expect(t, heard, "removed")
	testenv.Check(shell(f.Path, `echo new >> $M`).Run())
	expect(t, heard, "new")
	testenv.Must(old.WriteString("old\n"))
	expect(t, heard, "old")
}

func TestSpaceIsGivenBack(t *testing.T) {
	f, heard := follow(t)
	testenv.Check(shell(f.Path, `head -c 5000000 /dev/zero | tr '\0' x >> $M; echo >> $M`).Run())
	expect(t, heard, "xxx")
	f.Drain()
	if used := testenv.Must(os.Stat(f.Path)).Sys().(*syscall.Stat_t).Blocks * 512; used > 1<<20 {
		t.Errorf("%d bytes are in use after all were read", used)
	}
}

func TestAnotherUserCanAppendButNotLook(t *testing.T) {
	if os.Geteuid() != 0 {
		testenv.Missing(t, "only root can become another user")
	}
	f, heard := follow(t)
	cmd := shell(f.Path, `test -r $M && exit 1; test -r $(dirname $M) && exit 2; echo dropped >> $M`)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	testenv.Check(cmd.Run())
	expect(t, heard, "dropped")
}

func TestRetiredFileTakesWritesAndKeepsNothing(t *testing.T) {
	f := testenv.Must(Create())
	orphan := Adopt(f.Path)
	f.Close()
	// The script writes by name and through an open descriptor, and waits until
	// neither leaves anything behind.
	cmd := shell(f.Path, `exec 3>> $M; echo before >&3; echo ready
		until [ -L $M ] && [ ! -s /dev/fd/3 ]; do sleep 0.01; done
		echo by name >> $M; echo after >&3
		until [ ! -s /dev/fd/3 ]; do sleep 0.01; done`)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	ready := testenv.Must(cmd.StdoutPipe())
	testenv.Check(cmd.Start())
	testenv.Must(ready.Read(make([]byte, 10)))

	orphan.Retire(cmd.Process.Pid) // The script is not reaped, as in a container without an init.
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
	if _, err := os.Lstat(filepath.Dir(f.Path)); err == nil {
		t.Error("the folder was left behind")
	}
}
