package loader

import (
	"fmt"
	"go/ast"
	"go/token"
	"path"
	"regexp"
	"strconv"
	"strings"

	"mapreduce/mr/internal/adapter"
)

// adapterPrefix precedes each package-level name and import of the adapter in an app.
const adapterPrefix = "mapReduceAdapter_"

// The symbols that hold the adapter's instantiations, after generatedPrefix.
const (
	pairOperationsSymbol = "PairOperations"
	resultEmitSymbol     = "NewResultEmit"
)

// formatSymbol returns the name of a symbol that is generated for the named function of an app.
func formatSymbol(symbol, functionName string) string {
	if functionName == "Map" || functionName == "Combine" || functionName == "Reduce" {
		return generatedPrefix + symbol
	}
	return generatedPrefix + symbol + "_" + functionName
}

// generateAdapter adds the adapter to the code of an app if a Map of mapNames is typed, and
// instantiates it for the emit parameters of those and of each Reduce among otherNames. It
// copies their types from the source, so that the result compiles whatever the signatures
// are, and binding reports a mistake in them.
func generateAdapter(source *sourcePackage, mapNames, otherNames []string, code generatedCode) error {
	instantiate := func(symbol, function, name string, emit *funcType) {
		typeText := source.getText(emit.file, emit)
		code.getAddition(emit.file).declarations += fmt.Sprintf("var %s = %s%s((%s)(nil))\n", formatSymbol(symbol, name), adapterPrefix, function, typeText)
	}
	var adapterFile *sourceFile
	emitsPairs := false
	for _, name := range mapNames {
		emit := source.findEmitType(name)
		if emit == nil {
			continue
		}
		declared := source.findDeclaration(name)
		adapterFile = declared.file
		generateEscapeProbe(source, declared, emit, code)
		switch emit.Params.NumFields() {
		case 1:
			instantiate(resultEmitSymbol, "AdaptResult", name, emit)
		case 2:
			emitsPairs = true
			instantiate(pairOperationsSymbol, "AdaptPair", name, emit)
			generateStageRows(source, declared, emit, code)
		}
	}
	for _, name := range otherNames {
		if declared := source.findDeclaration(name); declared == nil || !emitsPairs {
			continue
		} else if emit := source.findEmitType(name); emit != nil && emit.Params.NumFields() == 1 {
			instantiate(resultEmitSymbol, "AdaptResult", name, emit)
		} else {
			generateFoldValues(source, declared, code)
		}
	}
	if adapterFile == nil {
		return nil
	}
	return addAdapterSource(adapterFile, code)
}

// addAdapterSource appends the adapter to file, and its imports to each file with generated code.
func addAdapterSource(file *sourceFile, code generatedCode) error {
	adapterSource := &sourcePackage{positions: token.NewFileSet()}
	text := strings.Replace(adapter.Source, "package adapter", "package main", 1)
	if err := adapterSource.addFile("adapter.go", []byte(text)); err != nil {
		return err
	}
	syntax := adapterSource.files[0].syntax
	var names []string
	importPaths := map[string]string{}
	for _, spec := range syntax.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value)
		names, importPaths[path.Base(importPath)] = append(names, path.Base(importPath)), importPath
	}
	for _, declared := range adapterSource.declarations {
		names = append(names, declared.name.Name)
	}
	body := text[adapterSource.getOffset(syntax.Decls[0].End()):] // after the imports
	code.getAddition(file).declarations += regexp.MustCompile(`\b(`+strings.Join(names, "|")+`)\b`).ReplaceAllString(body, adapterPrefix+"$1")
	for _, addition := range code {
		for _, name := range names[:len(syntax.Imports)] {
			if strings.Contains(addition.declarations, adapterPrefix+name+".") {
				addition.imports += fmt.Sprintf("; import %s%s %q", adapterPrefix, name, importPaths[name])
			}
		}
	}
	return nil
}

// A funcType is a function type, and the file whose imports it refers to.
type funcType struct {
	*ast.FuncType
	file *sourceFile
}

// findEmitType returns the type of the last parameter of the named function if that could
// be an emit function, and otherwise nil.
func (s *sourcePackage) findEmitType(name string) *funcType {
	function := s.resolveFuncType(ast.NewIdent(name), nil)
	if function == nil || function.Params.NumFields() == 0 {
		return nil
	}
	emit := s.resolveFuncType(getLastParameter(function), function.file)
	if emit == nil || emit.Params.NumFields() == 0 || emit.Results.NumFields() > 0 {
		return nil
	}
	if _, isVariadic := getLastParameter(emit).(*ast.Ellipsis); isVariadic {
		return nil
	}
	return emit
}

func getLastParameter(function *funcType) ast.Expr {
	return function.Params.List[len(function.Params.List)-1].Type
}

// resolveFuncType follows local names from an expression in file to a function type
// without type parameters. It returns nil if there is none.
func (s *sourcePackage) resolveFuncType(expression ast.Expr, file *sourceFile) *funcType {
	for range maxInferenceSteps {
		switch node := ast.Unparen(expression).(type) {
		case *ast.FuncType:
			if node.TypeParams != nil {
				return nil
			}
			return &funcType{node, file}
		case *ast.FuncLit:
			expression = node.Type
		case *ast.Ident:
			declared := s.findDeclaration(node.Name)
			if declared == nil {
				return nil
			}
			if expression, file = declared.typeExpr, declared.file; expression == nil {
				expression = declared.value
			}
		default:
			return nil
		}
	}
	return nil
}

func (s *sourcePackage) getText(file *sourceFile, node ast.Node) []byte {
	return file.text[s.getOffset(node.Pos()):s.getOffset(node.End())]
}

// getOffset returns the offset of position in its file.
func (s *sourcePackage) getOffset(position token.Pos) int {
	return s.positions.File(position).Offset(position)
}
