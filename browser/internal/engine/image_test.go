package engine

import (
	"os"
	"strings"
	"testing"
)

func TestTheBrowsersImageHasTheDriverThatWeSpeakTo(t *testing.T) {
	dockerfile, err := os.ReadFile("../../../Dockerfile")
	if err != nil || !strings.Contains(string(dockerfile), " playwright-core@"+DriverVersion+"\n") {
		t.Errorf("the Dockerfile does not install playwright-core@%s: %v", DriverVersion, err)
	}
}
