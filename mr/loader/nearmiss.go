package loader

import (
	"cmp"
	"go/token"
	"regexp"
	"slices"
	"strings"
)

// A nearMissRule describes the declarations that are probably meant as an export.
type nearMissRule struct {
	typePattern string   // matches the result of inferType for a related type
	synonyms    []string // in lower case; other spellings are found by edit distance
}

const flagTypePattern = `^(bool|func\(\)\(bool\))$`

// nearMissRules has a rule for each of exports.
var nearMissRules = map[string]nearMissRule{
	"Map":        {`^func\((Task,|[^,]+,func\(|string,string\)\(\[\])`, []string{"mapper", "mapping", "classicmap"}},
	"Reduce":     {`^func\((Task,.+,.+|string,\[\]string\)\(string\))`, []string{"reducer", "reducing", "reduction", "classicreduce"}},
	"Combine":    {`^func\((int64,int64\)\(int64|int,int\)\(int|\[\]byte,\[\]byte\)\(\[\]byte|Task,.+,|string,\[\]string\)\(string)`, []string{"combiner", "combining", "combinebytes", "combineint"}},
	"Word":       {`^func\((rune|int32)\)\(bool\)$`, []string{"words", "isword", "inword"}},
	"Match":      {`^func\((Task)?\)\(Regexp`, []string{"matcher", "matches"}},
	"Partition":  {`^func\((\[\]byte|string),int\)\(int\)$`, []string{"partitioner", "getpartition"}},
	"Setup":      {`^func\(Task\)\((error)?\)$`, nil},
	"Blocks":     {flagTypePattern, nil},
	"TotalOrder": {flagTypePattern, []string{"totalordering", "totallyordered", "totalsort"}},
	"SortValues": {flagTypePattern, []string{"sortvals", "sortbyvalue", "valuesort", "secondarysort"}},
}

// typedPatterns replace those of nearMissRules in a typed app.
var typedPatterns = map[string]string{
	"Combine": `^func\([^,]+,[^,]+\)\(`,
	"Reduce":  `^func\(.+,.+\)\(`,
}

// isSimilarName reports whether name is a misspelling of the name of e.
func (e export) isSimilarName(name string) bool {
	if slices.ContainsFunc(exports, func(other export) bool { return other.name == name }) {
		return false
	}
	normalized := strings.ToLower(strings.ReplaceAll(name, "_", ""))
	for _, suffix := range []string{"function", "func", "fn", "f"} {
		normalized = strings.TrimSuffix(normalized, suffix)
	}
	maxDistance := len(e.name) / 5
	return slices.Contains(nearMissRules[e.name].synonyms, normalized) ||
		isWithinEditDistance(normalized, strings.ToLower(e.name), maxDistance)
}

// isWithinEditDistance reports whether at most maxDistance insertions, deletions,
// substitutions and transpositions of bytes turn a into b.
func isWithinEditDistance(a, b string, maxDistance int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return len(a)+len(b) <= maxDistance
	}
	if maxDistance == 0 {
		return false
	}
	isTransposed := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return isTransposed && isWithinEditDistance(a[2:], b[2:], maxDistance-1) ||
		isWithinEditDistance(a[1:], b, maxDistance-1) ||
		isWithinEditDistance(a, b[1:], maxDistance-1) ||
		isWithinEditDistance(a[1:], b[1:], maxDistance-1)
}

// checkNearMisses returns an error for a declaration that has no effect, and
// whose name and type resemble those of an export that source does not declare.
func checkNearMisses(source *sourcePackage) error {
	isTyped := source.findEmitType("Map") != nil
	for _, e := range exports {
		if source.findDeclaration(e.name) != nil {
			continue
		}
		typePattern := nearMissRules[e.name].typePattern
		if isTyped {
			typePattern = cmp.Or(typedPatterns[e.name], typePattern)
		}
		for _, declared := range source.declarations {
			if declared.keyword != token.TYPE && e.isSimilarName(declared.name.Name) &&
				regexp.MustCompile(typePattern).MatchString(source.inferType(declared)) &&
				!source.isReferenced(declared) {
				return &nearMissError{source.formatDeclaration(declared), e}
			}
		}
	}
	return nil
}

// A nearMissError reports a declaration that is probably meant as an export.
type nearMissError struct {
	declaration string
	expected    export
}

func (e *nearMissError) Error() string {
	return e.expected.newSignatureError("%s is never called or read by the engine: rename it to %s, or to an unrelated name if it is a helper",
		e.declaration, e.expected.name).Error()
}
