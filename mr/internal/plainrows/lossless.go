package plainrows

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// getEscapePattern matches a surrogate pair, an unpaired surrogate, whose digits it captures, or any other escape.
var getEscapePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\u(d[89a-f]..)|\\u....|\\.`)
})

// restoreLosslessFields decodes again the fields tagged mr:"lossless" of row, which has the values of the object text.
func restoreLosslessFields(text string, row reflect.Value) {
	isLossless := func(f field) bool { return f.option == "lossless" }
	if !slices.ContainsFunc(listFields(row.Type()), isLossless) {
		return
	}
	members, _ := splitContainer(trimJSON(text))
	for _, member := range members {
		_, name, value, _ := splitMember(member)
		if f, _ := findField(row.Type(), name); isLossless(f) && strings.HasPrefix(value, `"`) {
			if target := reflect.Indirect(f.locateIn(row)); target.IsValid() {
				target.SetString(getEscapePattern().ReplaceAllStringFunc(value[1:len(value)-1], decodeEscape))
			}
		}
	}
}

func decodeEscape(escape string) (text string) {
	if surrogate, err := strconv.ParseUint(getEscapePattern().FindStringSubmatch(escape)[1], 16, 16); err == nil {
		return string([]byte{0xED, 0x80 | byte(surrogate/64%64), 0x80 | byte(surrogate%64)})
	}
	_ = json.Unmarshal([]byte(`"`+escape+`"`), &text) // the whole string has been decoded before
	return text
}
