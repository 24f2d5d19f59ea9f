package loader

import (
	"go/ast"
	"go/token"
	"strings"
)

// Results of inferType that are not the spelling of a type.
const (
	unknownType   = "?"     // of an imported name
	unrelatedType = "other" // occurs in no declaration of an app
)

// maxInferenceSteps ends the inference for a cyclic declaration.
const maxInferenceSteps = 1000

// inferType returns the type of declared as far as its syntax shows it, without
// spaces or parameter names: "bool", "func(Task,[]byte)(error)". Local type names
// are replaced by their definitions, and interfaces by "Task". Pointers, package
// names and type arguments are omitted.
func (s *sourcePackage) inferType(declared *declaration) string {
	inference := typeInference{source: s}
	return inference.inferDeclaration(declared)
}

type typeInference struct {
	source    *sourcePackage
	stepCount int
}

func (t *typeInference) inferDeclaration(declared *declaration) string {
	if t.stepCount++; t.stepCount > maxInferenceSteps {
		return unrelatedType
	}
	if declared.typeExpr != nil {
		return t.formatType(declared.typeExpr)
	}
	return t.inferValue(declared.value)
}

func (t *typeInference) inferValue(value ast.Expr) string {
	switch value := value.(type) {
	case *ast.Ident:
		if declared := t.source.findDeclaration(value.Name); declared != nil {
			return t.inferDeclaration(declared)
		}
		if value.Name == "true" || value.Name == "false" || value.Name == "bool" {
			return "bool"
		}
	case *ast.BasicLit:
		if value.Kind == token.STRING {
			return "string"
		}
	case *ast.ParenExpr:
		return t.inferValue(value.X)
	case *ast.FuncLit:
		return t.formatType(value.Type)
	case *ast.UnaryExpr:
		if value.Op == token.NOT {
			return "bool"
		}
	case *ast.BinaryExpr:
		if value.Op.Precedence() <= token.EQL.Precedence() { // a comparison, && or ||
			return "bool"
		}
	case *ast.CallExpr:
		if t.inferValue(value.Fun) == "bool" { // a conversion
			return "bool"
		}
	case *ast.SelectorExpr:
		return unknownType
	}
	return unrelatedType
}

func (t *typeInference) formatType(expression ast.Expr) string {
	switch expression := expression.(type) {
	case *ast.Ident:
		if declared := t.source.findDeclaration(expression.Name); declared != nil {
			return t.inferDeclaration(declared)
		}
		return expression.Name
	case *ast.InterfaceType:
		return "Task"
	case *ast.SelectorExpr:
		return expression.Sel.Name
	case *ast.StarExpr:
		return t.formatType(expression.X)
	case *ast.IndexExpr:
		return t.formatType(expression.X)
	case *ast.ArrayType:
		return "[]" + t.formatType(expression.Elt)
	case *ast.FuncType:
		return "func" + t.formatFields(expression.Params) + t.formatFields(expression.Results)
	}
	return unrelatedType
}

func (t *typeInference) formatFields(fields *ast.FieldList) string {
	var types []string
	if fields != nil {
		for _, field := range fields.List {
			for range max(1, len(field.Names)) {
				types = append(types, t.formatType(field.Type))
			}
		}
	}
	return "(" + strings.Join(types, ",") + ")"
}
