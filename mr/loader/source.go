package loader

import (
	"go/ast"
	gobuild "go/build"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A sourcePackage is the syntax of an app's package main. It is not
// type-checked: that would need the export data of every import.
type sourcePackage struct {
	positions    *token.FileSet
	files        []*sourceFile
	declarations []*declaration // in source order
}

type sourceFile struct {
	path   string
	text   []byte
	syntax *ast.File
}

// A declaration is a package-level function, variable, constant or type.
type declaration struct {
	name     *ast.Ident
	keyword  token.Token // FUNC, VAR, CONST or TYPE
	file     *sourceFile
	node     ast.Node // the whole declaration of name
	typeExpr ast.Expr // nil if the type is inferred from value
	value    ast.Expr // nil if there is no initializer
}

// listPackageFiles returns the paths of the files that go build compiles for the
// package in directory, with the build tags of host.
func listPackageFiles(directory string, host buildSettings) []string {
	buildContext := gobuild.Default
	buildContext.CgoEnabled = true
	buildContext.GOOS, buildContext.GOARCH = host["GOOS"], host["GOARCH"]
	buildContext.BuildTags = strings.Split(host["-tags"], ",")
	if host["-race"] == "true" {
		buildContext.BuildTags = append(buildContext.BuildTags, "race")
	}
	names, _ := listFilesWithExtension(directory, ".go") // go build reports an unreadable directory
	return slices.DeleteFunc(selectCompiledFiles(directory, names), func(path string) bool {
		matches, _ := buildContext.MatchFile(directory, filepath.Base(path))
		return !matches
	})
}

// selectCompiledFiles returns the paths of the files that go build compiles when
// names are its arguments. Build constraints do not apply to such files.
func selectCompiledFiles(directory string, names []string) []string {
	var paths []string
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") || strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") {
			continue
		}
		path := filepath.Join(directory, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			paths = append(paths, path)
		}
	}
	return paths
}

// parseSource parses those of the files at paths that belong to package main.
// If one is unreadable or invalid, the result is empty: go build reports that.
func parseSource(paths []string) *sourcePackage {
	source := &sourcePackage{positions: token.NewFileSet()}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil || source.addFile(path, text) != nil {
			return new(sourcePackage)
		}
	}
	return source
}

func (s *sourcePackage) addFile(path string, text []byte) error {
	syntax, err := parser.ParseFile(s.positions, path, text, parser.SkipObjectResolution)
	if err != nil || syntax.Name.Name != "main" {
		return err
	}
	file := &sourceFile{path, text, syntax}
	s.files = append(s.files, file)
	for _, node := range syntax.Decls {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Recv == nil {
				s.declarations = append(s.declarations, &declaration{node.Name, token.FUNC, file, node, node.Type, nil})
			}
		case *ast.GenDecl:
			s.addDeclarationGroup(file, node)
		}
	}
	return nil
}

func (s *sourcePackage) addDeclarationGroup(file *sourceFile, group *ast.GenDecl) {
	var initializer *ast.ValueSpec // a constant without a value repeats the previous one
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			s.declarations = append(s.declarations, &declaration{spec.Name, token.TYPE, file, spec, spec.Type, nil})
		case *ast.ValueSpec:
			if initializer == nil || group.Tok == token.VAR || len(spec.Values) > 0 {
				initializer = spec
			}
			for index, name := range spec.Names {
				declared := &declaration{name, group.Tok, file, spec, initializer.Type, nil}
				if index < len(initializer.Values) {
					declared.value = initializer.Values[index]
				}
				s.declarations = append(s.declarations, declared)
			}
		}
	}
}

// findDeclaration returns the declaration of name, or nil.
func (s *sourcePackage) findDeclaration(name string) *declaration {
	for _, declared := range s.declarations {
		if declared.name.Name == name {
			return declared
		}
	}
	return nil
}

// formatDeclaration returns text such as "func reduce (/src/job.go:12)".
func (s *sourcePackage) formatDeclaration(declared *declaration) string {
	position := s.positions.Position(declared.name.Pos())
	position.Column = 0
	return declared.keyword.String() + " " + declared.name.Name + " (" + position.String() + ")"
}

// isReferenced reports whether the package uses the name of declared outside
// that declaration. Local variables that shadow the name count as uses.
func (s *sourcePackage) isReferenced(declared *declaration) bool {
	var found bool
	var visit func(ast.Node) bool
	visit = func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Ident:
			found = found || node != declared.name && node.Name == declared.name.Name
		case *ast.SelectorExpr: // the selector is a field, a method or an imported name
			ast.Inspect(node.X, visit)
			return false
		case *ast.Field:
			ast.Inspect(node.Type, visit)
			return false
		case *ast.FuncDecl:
			if node != declared.node && node.Body != nil {
				ast.Inspect(node.Type, visit)
				ast.Inspect(node.Body, visit)
			}
			return false
		}
		return !found
	}
	for _, file := range s.files {
		ast.Inspect(file.syntax, visit)
	}
	return found
}
