package session

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestRankDir(t *testing.T) {
	for env, want := range map[string]string{
		"":                              "out",
		"RANK=0 WORLD_SIZE=1":           "out",
		"SLURM_PROCID=0":                "out",
		"RANK=../x WORLD_SIZE=2":        "out",
		"RANK=0":                        "out/rank-0",
		"RANK=0 WORLD_SIZE=2":           "out/rank-0",
		"SLURM_PROCID=3 SLURM_NTASKS=4": "out/rank-3",
		"OMPI_COMM_WORLD_RANK=1":        "out/rank-1",
		"PMI_RANK=0 PMI_SIZE=2":         "out/rank-0",
		"RANK=9 WORLD_SIZE=16 SLURM_PROCID=1 SLURM_NTASKS=2": "out/rank-9",
	} {
		t.Run(env, func(t *testing.T) {
			for setting := range strings.FieldsSeq(env) {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv(name, value)
			}
			if got, _ := rankDir("out"); got != filepath.FromSlash(want) {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}
