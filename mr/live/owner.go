package live

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/digest"
	"mapreduce/mr/internal/fingerprint"
)

// An appIdentity identifies the app that wrote a state.
type appIdentity struct {
	Name     string // only for messages
	ID       string
	Integers bool // values are int64, not bytes
	Params   map[string]string
	Files    []string // the base name and a digest of each
	Types    string   // the structure of a typed app's key and value
}

func newAppIdentity(a *app.App, c Config) (appIdentity, error) {
	o := appIdentity{Name: c.Name, ID: a.ID, Integers: a.Combine != nil, Params: c.Params}
	if a.ID == "" {
		return o, errMissingAppID
	}
	if a.Typed != nil {
		funcs, _ := a.Typed.Inspect() // a is valid
		o.Types = formatStructure(funcs.Key, nil) + " and " + formatStructure(funcs.Value, nil)
	}
	var sideInputs []fingerprint.SideInput
	for _, path := range c.Files {
		sum, err := digest.HashFile(path)
		if err != nil {
			return o, fmt.Errorf("reading a side input: %w", err)
		}
		sideInputs = append(sideInputs, fingerprint.SideInput{Path: path, Digest: hex.EncodeToString(sum[:])})
	}
	o.Files = fingerprint.FormatSideInputs(sideInputs, " ")
	return o, nil
}

// formatStructure describes all of t that determines its encoding, which omits names. It is
// stored, so it must not change. ancestors are the types that hold t.
func formatStructure(t reflect.Type, ancestors []reflect.Type) string {
	if depth := slices.Index(ancestors, t); depth >= 0 {
		return fmt.Sprint("ancestor", depth)
	}
	switch ancestors = append(ancestors, t); t.Kind() {
	case reflect.Pointer:
		return "*" + formatStructure(t.Elem(), ancestors)
	case reflect.Slice:
		return "[]" + formatStructure(t.Elem(), ancestors)
	case reflect.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), formatStructure(t.Elem(), ancestors))
	case reflect.Struct:
		if t.ConvertibleTo(reflect.TypeFor[time.Time]()) {
			return "time.Time"
		}
		var fields []string
		for field := range t.Fields() {
			if field.Name != "_" {
				fields = append(fields, formatStructure(field.Type, ancestors))
			}
		}
		return "struct{" + strings.Join(fields, "; ") + "}"
	}
	return t.Kind().String()
}

func formatParams(params map[string]string) (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(params)) {
		pairs = append(pairs, name+"="+params[name])
	}
	return pairs
}

var (
	errMissingAppID = errors.New("an app needs an ID to have a state, so that no other app continues it")
	errAppMismatch  = errors.New("the state does not match the app")
)

func (o appIdentity) computeFingerprint() fingerprint.Fingerprint {
	return fingerprint.New(o.ID, o.Params, o.Files)
}

// checkCompatible returns errAppMismatch unless o may continue the state that previous
// wrote. With adopt, only the types of keys and values have to match.
func (o appIdentity) checkCompatible(previous appIdentity, adopt bool) error {
	var cause string
	switch difference := fingerprint.Compare(o.computeFingerprint(), previous.computeFingerprint()); {
	case o.Types != previous.Types:
		return fmt.Errorf("%w: it was written by an app (%s) whose keys and values are %s, not %s: serve that app, or choose another directory",
			errAppMismatch, previous.Name, cmp.Or(previous.Types, "untyped"), cmp.Or(o.Types, "untyped"))
	case o.Integers != previous.Integers:
		return fmt.Errorf("%w: it was written by an app (%s) with the other kind of combiner, whose values have another type: "+
			"serve that app, or choose another directory", errAppMismatch, previous.Name)
	case adopt || difference == fingerprint.Equal:
		return nil
	case difference == fingerprint.CodeDiffers && o.Name == previous.Name:
		cause = "by another build of " + previous.Name
	case difference == fingerprint.CodeDiffers:
		cause = "by another app, " + previous.Name
	case difference == fingerprint.ParamsDiffer:
		cause = fmt.Sprintf("with %s, %q", difference, formatParams(previous.Params))
	default:
		cause = "with " + string(difference)
	}
	return fmt.Errorf("%w: it was written %s, and is unchanged: "+
		"add -adopt if its keys and values still mean the same, or choose another directory", errAppMismatch, cause)
}
