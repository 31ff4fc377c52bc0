package e2e

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/crewgate/crewgate/internal/testkit"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

const module = "github.com/crewgate/crewgate/"

// The last two must reach into their parents' internal packages for the importer, and say that they are not promised.
var unpromised = regexp.MustCompile(`(^|/)internal/|^(cmd/|e2e|examples/|agents/past$|configs/convert$)`)

// As in Go's own api folder, each line is one thing that a caller may rely on.
func TestPromisedGoAPIRemains(t *testing.T) {
	t.Parallel()
	rig.Binary(t) // It ties the test's cached result to the sources.
	// These are the flags of `make build`, whose work is then at hand.
	list := exec.Command("go", "list", "-trimpath", "-deps", "-export", "-f", "{{.ImportPath}} {{.Export}}", "./cmd/crewgate")
	list.Dir, list.Stderr = rig.Root(), os.Stderr
	listed, err := list.Output()
	noError(t, err)
	compiled := map[string]string{}
	for line := range strings.Lines(string(listed)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		compiled[path] = file
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	var offers []string
	for path := range compiled {
		if folder, ours := strings.CutPrefix(path, module); ours && !unpromised.MatchString(folder) {
			pkg, err := packages.Import(path)
			noError(t, err)
			for _, name := range pkg.Scope().Names() {
				for _, offer := range offersOf(pkg.Scope().Lookup(name)) {
					offers = append(offers, folder+"."+name+offer)
				}
			}
		}
	}
	testkit.KeepPromises(t, "../promises/go.txt", offers)
}

func offersOf(object types.Object) []string {
	if !object.Exported() {
		return nil
	}
	switch object := object.(type) {
	case *types.Const:
		// A value of a named type may be stored or sent. A bare one is a limit or a text, and may change.
		if _, named := types.Unalias(object.Type()).(*types.Named); named {
			return []string{" const " + spelling(object.Type()) + " = " + object.Val().ExactString()}
		}
		return []string{" const " + spelling(object.Type())}
	case *types.Var:
		return []string{" var " + spelling(object.Type())}
	case *types.TypeName:
		return membersOf(object.Type())
	}
	return []string{" " + spelling(object.Type())}
}

func membersOf(t types.Type) (members []string) {
	switch shape := t.Underlying().(type) {
	case *types.Interface:
		// They share a line, as another method would break those who implement it.
		for method := range shape.Methods() {
			members = append(members, method.Name()+" "+spelling(method.Type()))
		}
		return []string{" interface { " + strings.Join(members, "; ") + " }"}
	case *types.Struct:
		members = []string{" struct"}
		for i := range shape.NumFields() {
			if field := shape.Field(i); field.Exported() {
				key, _, _ := strings.Cut(reflect.StructTag(shape.Tag(i)).Get("json"), ",")
				members = append(members, strings.TrimSuffix(fmt.Sprintf(".%s %s as %s", field.Name(), spelling(field.Type()), key), " as "))
			}
		}
	default:
		members = []string{" type " + spelling(shape)}
	}
	for _, receiver := range []types.Type{t, types.NewPointer(t)} {
		for method := range types.NewMethodSet(receiver).Methods() {
			member := "." + method.Obj().Name() + " " + spelling(method.Type())
			if !method.Obj().Exported() || slices.Contains(members, member) {
				continue
			}
			if receiver != t {
				member += " of a pointer"
			}
			members = append(members, member)
		}
	}
	return members
}

// spelling leaves out the names of parameters, which no caller depends on.
func spelling(t types.Type) string {
	signature, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, (*types.Package).Name)
	}
	list := func(tuple *types.Tuple) (spelt []string) {
		for v := range tuple.Variables() {
			spelt = append(spelt, spelling(v.Type()))
		}
		return spelt
	}
	takes, generic := list(signature.Params()), ""
	if last := len(takes) - 1; signature.Variadic() {
		takes[last] = "..." + strings.TrimPrefix(takes[last], "[]")
	}
	for parameter := range signature.TypeParams().TypeParams() {
		generic += fmt.Sprintf("[%s %s]", parameter, spelling(parameter.Constraint()))
	}
	return strings.TrimSpace(fmt.Sprintf("func%s(%s) %s", generic, strings.Join(takes, ", "), strings.Join(list(signature.Results()), ", ")))
}
