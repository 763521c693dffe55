package portable

import (
	"os"
	"os/exec"
	"testing"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/testkit/testenv"
)

func TestAgreesWithTheKernel(t *testing.T) {
	child := exec.Command("cat")
	stdin := testenv.Must(child.StdinPipe())
	testenv.Check(child.Start())
	defer func() {
		testenv.Check(stdin.Close())
		testenv.Check(child.Wait())
	}()
	defer testenv.Touch(100 << 20)()

	p := testenv.Must(Open(os.Getpid()))
	values, _ := p.AppendSlow(nil)
	values = p.AppendCPU(p.AppendMemory(values, 0))
	for name, want := range map[string][2]float64{
		series.Processes: {2, 0},
		series.RSS:       {testenv.Status("VmRSS"), 4 << 20},
		series.CPU:       {float64(testenv.ProcessCPU()), 40e6},
	} {
		got, _ := values.Get(name)
		testenv.Near(t, name, &got, want[0], want[1])
	}
}
