package loader

import (
	"fmt"
	"go/ast"
	"go/token"
)

// An app may retain its rows, so each needs memory of its own, and it may call emit from
// any goroutine, so each call needs a lock. Those are much of the cost of a small row. Most
// apps do neither, which the compiler's escape analysis proves: a variable that Map can
// reach through its row or its emit parameter is then on the stack. The loader generates a
// probe that returns the addresses of two such variables without calling Map.

// probeSymbol names the probe, after generatedPrefix.
const probeSymbol = "GetArgumentAddresses"

// An escapeProbe returns the address of a row, or 0 unless the record is spelled *Row, and
// that of a variable that emit captures.
type escapeProbe = func(callsMap bool) (row, captured uintptr)

// In probeTemplate the arguments of emit escape, since the engine may retain a key. Otherwise
// inlining Map and emit would leave a row on the stack although a key points into it.
const probeTemplate = `
var $SYMBOL_escaped []interface{}

//go:noinline
func $SYMBOL($callsMap bool) (uintptr, uintptr) {
	var $row $ROW
	_ = $row
	var $captured bool
	if $callsMap {
		$FUNCTION($ARGUMENTS func($PARAMETERS) { $captured, $SYMBOL_escaped = true, []interface{}{$EMITTED} })
	}
	return uintptr($unsafe.Pointer($ADDRESS)), uintptr($unsafe.Pointer(&$captured))
}
`

// generateEscapeProbe adds the probe to the file of a Map, if that is a declared
// function and that file spells out emit, the type of its last parameter.
func generateEscapeProbe(source *sourcePackage, declared *declaration, emit *funcType, code generatedCode) {
	if declared.keyword != token.FUNC || emit.file != declared.file {
		return
	}
	parameterTypes := listFieldTypes(declared.typeExpr.(*ast.FuncType).Params)
	rowType, rowAddress := "bool", "nil"
	var arguments, emitParameters, emitted string
	for i, parameterType := range parameterTypes[:len(parameterTypes)-1] {
		if pointer, ok := parameterType.(*ast.StarExpr); ok && i == len(parameterTypes)-2 {
			rowType, rowAddress = string(source.getText(declared.file, pointer.X)), "&"+adapterPrefix+"row"
			arguments += rowAddress + ","
		} else {
			arguments += fmt.Sprintf("[1]%s{}[0],", source.getText(declared.file, parameterType)) // the zero value
		}
	}
	for i, parameterType := range listFieldTypes(emit.Params) {
		name := fmt.Sprint(adapterPrefix, "argument", i)
		emitParameters += fmt.Sprintf("%s %s,", name, source.getText(emit.file, parameterType))
		emitted += name + ","
	}
	code.getAddition(declared.file).declarations += expandTemplate(probeTemplate, probeSymbol, declared,
		"$ROW", rowType, "$ADDRESS", rowAddress, "$ARGUMENTS", arguments, "$PARAMETERS", emitParameters, "$EMITTED", emitted)
}

// findStackArguments reports which addresses of probe are the same many times in
// succession. A heap address can repeat only after a garbage collection.
func findStackArguments(probe escapeProbe) (isRowOnStack, isEmitOnStack bool) {
	const probeCount = 16
	probe(false) // may grow, and so move, the stack
	firstRow, firstCaptured := probe(false)
	isRowOnStack, isEmitOnStack = firstRow != 0, true
	for range probeCount {
		row, captured := probe(false)
		isRowOnStack, isEmitOnStack = isRowOnStack && row == firstRow, isEmitOnStack && captured == firstCaptured
	}
	return isRowOnStack, isEmitOnStack
}
