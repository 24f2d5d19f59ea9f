package loader

import (
	"bytes"
	"go/ast"
	"go/token"
	"strings"
)

// The adapter's generic loops call Map, emit and Combine through function values, which for
// a small row costs more than the functions do. The loader therefore also generates loops that
// call them by name, so that the compiler can inline them. A loop is generated only if the
// declarations show that it compiles; binding reports any other mistake in a signature.

// The symbols of the loops, after generatedPrefix.
const (
	stageRowsSymbol  = "StageRows"
	foldValuesSymbol = "FoldValues"
)

// stageRowsTemplate implements the StageRows of adapter.PairOperations. Its emit function is
// equivalent to that of NewStagingEmit.
const stageRowsTemplate = `
func $SYMBOL($task, $rows $unsafe.Pointer, $count int, $stage *$Stage, $isCancelled *$atomic.Bool, $rowIndex *int) error {
	$length, $values, $marked := $stage.Length, (*[$stageLength]$VALUE)($stage.Values), $stage.Marked
	for $i := 0; $i < $count && !$isCancelled.Load(); $i++ {
		*$rowIndex = $i
		$setFlag($marked)
		$row := (*$ROW)($rows)
		if $err := $FUNCTION($TASK (*$ROW)($unsafe.Add($rows, uintptr($i)*$unsafe.Sizeof(*$row))), func($key $KEY, $value $VALUE) {
			$text := *(*string)($unsafe.Pointer(&$key))
			$values[$length], $stage.Keys[$length] = $value, $text
			$length++
			if $stage.Length = $length; $length == $stageLength || len($text) > $maxStagedKeySize {
				$stage.Flush()
				$length = 0
			}
			$setFlag($marked)
		}); $err != nil {
			return $err
		}
	}
	return nil
}
`

// foldValuesTemplate implements the FoldValues of adapter.PairOperations.
const foldValuesTemplate = `
func $SYMBOL(_, $accumulators, $values $unsafe.Pointer, $indexes []uint32, $count uint32, $marked *$atomic.Bool) {
	$batch := $unsafe.Slice((*$VALUE)($values), len($indexes))
	for $i, $index := range $indexes {
		$accumulator := (*$VALUE)($unsafe.Add($accumulators, uintptr($index)*$unsafe.Sizeof($batch[0])))
		if $index == $count {
			*$accumulator = $batch[$i]
			$count++
			continue
		}
		*$accumulator = $FUNCTION(*$accumulator, $batch[$i])
		$setFlag($marked)
	}
}
`

// expandTemplate declares symbol for function by template. It replaces each placeholder of the pairs in
// replacements, and every other $ with adapterPrefix, so that no name hides one of the app's.
func expandTemplate(template, symbol string, function *declaration, replacements ...string) string {
	name := function.name.Name
	return strings.NewReplacer(append(replacements, "$SYMBOL", formatSymbol(symbol, name), "$FUNCTION", name, "$", adapterPrefix)...).Replace(template)
}

// generateStageRows adds the loop over rows if declared has the form
// func Map([Task,] *Row, func(Key, Value)) error, with emit spelled out in its file.
func generateStageRows(source *sourcePackage, declared *declaration, emit *funcType, code generatedCode) {
	if declared.keyword != token.FUNC || emit.file != declared.file {
		return
	}
	signature := declared.typeExpr.(*ast.FuncType)
	getText := func(node ast.Node) string { return string(source.getText(declared.file, node)) }
	parameters, results, pair := listFieldTypes(signature.Params), listFieldTypes(signature.Results), listFieldTypes(emit.Params)
	if len(parameters) < 2 || len(parameters) > 3 || len(results) != 1 || getText(results[0]) != "error" {
		return
	}
	row, isPointer := parameters[len(parameters)-2].(*ast.StarExpr)
	if !isPointer {
		return
	}
	task := ""
	if len(parameters) == 3 {
		task = "*(*" + getText(parameters[0]) + ")(" + adapterPrefix + "task),"
	}
	code.getAddition(declared.file).declarations += expandTemplate(stageRowsTemplate, stageRowsSymbol, declared,
		"$TASK", task, "$ROW", getText(row.X), "$KEY", getText(pair[0]), "$VALUE", getText(pair[1]))
}

// generateFoldValues adds the loop over values if declared has the form func Combine(a, b Value) Value.
func generateFoldValues(source *sourcePackage, declared *declaration, code generatedCode) {
	if declared.keyword != token.FUNC {
		return
	}
	signature := declared.typeExpr.(*ast.FuncType)
	if signature.TypeParams != nil || signature.Params.NumFields() != 2 || signature.Results.NumFields() != 1 {
		return
	}
	valueType := source.getText(declared.file, signature.Results.List[0].Type)
	for _, parameter := range signature.Params.List {
		if !bytes.Equal(source.getText(declared.file, parameter.Type), valueType) {
			return
		}
	}
	code.getAddition(declared.file).declarations += expandTemplate(foldValuesTemplate, foldValuesSymbol, declared, "$VALUE", string(valueType))
}

// listFieldTypes returns the type of each parameter or result in fields, which may be nil.
func listFieldTypes(fields *ast.FieldList) (types []ast.Expr) {
	if fields == nil {
		return nil
	}
	for _, field := range fields.List {
		for range max(1, len(field.Names)) {
			types = append(types, field.Type)
		}
	}
	return types
}
