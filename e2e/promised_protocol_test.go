package e2e

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/crewgate/crewgate/internal/nodelink"
	"github.com/crewgate/crewgate/internal/testkit"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

func TestPromisedRoutesMethodsAndEventsRemain(t *testing.T) {
	t.Parallel()
	g := rig.Start(t, rig.Options{})
	var offers []string
	features := g.Owner().Hello.Features
	for kind, names := range map[string][]string{"method ": features.Methods, "event ": features.Events} {
		for _, name := range names {
			offers = append(offers, kind+name)
		}
	}
	for _, route := range routesInSource(t) {
		if serves(t, g, route) {
			offers = append(offers, "route "+route)
		}
	}
	testkit.KeepPromises(t, "../promises/protocol.txt", offers)
}

// routesInSource stands in for a list, which a ServeMux does not give. The console's own routes are for its own scripts.
func routesInSource(t *testing.T) []string {
	pattern, source := regexp.MustCompile(`"((?:GET|POST|PUT|PATCH|DELETE) /[^" ]*)"`), os.DirFS("../gateway")
	routes := []string{"GET " + nodelink.Path}
	noError(t, fs.WalkDir(source, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.HasPrefix(name, "internal/console/") {
			return err
		}
		text, err := fs.ReadFile(source, name)
		for _, match := range pattern.FindAllStringSubmatch(string(text), -1) {
			routes = append(routes, match[1])
		}
		return err
	}))
	return routes
}

// serves sends no key, so any answer will do but those for an unknown route.
func serves(t *testing.T, g *rig.Gateway, route string) bool {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, g.HTTP(strings.TrimSuffix(path, "{$}")), nil)
	noError(t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	noError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	noError(t, err)
	return response.StatusCode != http.StatusMethodNotAllowed && !regexp.MustCompile(`^404 page not found|"unknown_url"`).Match(body)
}
