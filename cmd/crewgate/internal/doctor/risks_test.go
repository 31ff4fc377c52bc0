package doctor

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/testkit"
)

func TestTheExamplesHaveNoRiskySetting(t *testing.T) {
	paths, _ := filepath.Glob("../../../../configs/examples/*.yaml")
	if len(paths) == 0 {
		t.Fatal("there are no examples")
	}
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		cfg, issues := configs.Load(configs.Options{Home: t.TempDir(), Path: path, Environ: testkit.VariablesOf(string(text))})
		if cfg == nil {
			t.Fatal(issues)
		}
		if cfg.Gateway.Bind != "loopback" {
			t.Errorf("%s serves other machines", path)
		}
		e := examination{Installation: Installation{Config: cfg, Address: "127.0.0.1:0"}}
		if checks := e.risks(t.Context()); checks[0].Status != OK {
			t.Errorf("%s: %+v", path, checks)
		}
	}
}
