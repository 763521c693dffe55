package scope_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

// filesEndingIn lists the repository's files with that suffix, in every module.
func filesEndingIn(suffix string) []string {
	var files []string
	testenv.Check(filepath.WalkDir(".", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "testdata" || entry.Name() == ".git") {
			return filepath.SkipDir
		}
		if strings.HasSuffix(file, suffix) {
			files = append(files, file)
		}
		return err
	}))
	return files
}

// The header of an if or a switch may declare what it tests, as in
// "if err := f(); err != nil". Any other statement there is easy to overlook.
func TestHeadersHideNoSideEffect(t *testing.T) {
	for _, name := range filesEndingIn(".go") {
		positions := token.NewFileSet()
		for node := range ast.Preorder(testenv.Must(parser.ParseFile(positions, name, nil, 0))) {
			var header ast.Stmt
			switch statement := node.(type) {
			case *ast.IfStmt:
				header = statement.Init
			case *ast.SwitchStmt:
				header = statement.Init
			}
			assignment, assigns := header.(*ast.AssignStmt)
			declares := assigns && assignment.Tok == token.DEFINE
			if header != nil && !declares {
				t.Errorf("%s: move this statement to a line of its own", positions.Position(header.Pos()))
			}
		}
	}
}

var (
	// localLink matches a Markdown link that is not a URL, and gives its file and its anchor.
	localLink   = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w\- ]`)
)

// anchors returns the anchor that GitHub gives each heading of a Markdown file.
func anchors(markdown []byte) []string {
	var all []string
	for _, found := range heading.FindAllSubmatch(markdown, -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(string(found[1])), "")
		all = append(all, strings.ReplaceAll(words, " ", "-"))
	}
	return all
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	for _, page := range filesEndingIn(".md") {
		for _, link := range localLink.FindAllStringSubmatch(string(testenv.Must(os.ReadFile(page))), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, target)
			} else if link[2] != "" && !slices.Contains(anchors(testenv.Must(os.ReadFile(target))), link[2]) {
				t.Errorf("%s links to #%s, which %s does not have", page, link[2], target)
			}
		}
	}
}
