package node_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"
)

// The linter keeps out I/O, clocks and global randomness, but has no rule for statements.
func TestTheProtocolHasNoGoroutinesOrChannels(t *testing.T) {
	files := token.NewFileSet()
	for _, dir := range []string{".", "../../swim", "../../disseminate"} {
		paths, _ := filepath.Glob(dir + "/*.go")
		if len(paths) == 0 {
			t.Errorf("%s has no source", dir)
		}
		for _, path := range paths {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				switch node.(type) {
				case *ast.GoStmt, *ast.ChanType, *ast.SelectStmt:
					t.Errorf("%s: one goroutine owns the protocol, and never waits", files.Position(node.Pos()))
				}
			}
		}
	}
}
