package program

import (
	"reflect"
	"testing"

	"mapreduce/mr/app"
)

func TestTraitsOfEachForm(t *testing.T) {
	mapRecord := func(*app.Task, []byte) error { return nil }
	mapFile := func(_, _ string) []app.KeyValue { return nil }
	recordTraits := Traits{Splittable: true, ReportsProgress: true, AllowsEarlyBackup: true, CanSkipRecords: true}
	combiningTraits, sortingTraits := recordTraits, recordTraits
	combiningTraits.HasReduce, combiningTraits.HasCombineFunc = true, true
	sortingTraits.HasReduce, sortingTraits.TotalOrder = true, true
	commandTraits := Traits{SplittableOnRequest: true, StartsProcessPerFile: true, HasReduce: true, ReportsProgress: true, RunsExternalCode: true}
	for name, test := range map[string]struct {
		app        app.App
		expected   Traits
		isCombiner bool
	}{
		"map-only":         {app.App{Map: mapRecord}, recordTraits, false},
		"Combine":          {app.App{Map: mapRecord, Combine: func(a, _ int64) int64 { return a }}, combiningTraits, false},
		"TotalOrder":       {app.App{Map: mapRecord, TotalOrder: true}, sortingTraits, false},
		"classic map-only": {app.App{ClassicMap: mapFile}, Traits{PrefersTaskPerFile: true, ReadsWholeFiles: true}, false},
		"mapper command":   {app.App{Mapper: "cat"}, commandTraits, false},
		"combiner command": {app.App{Mapper: "cat", Combiner: "cat"}, commandTraits, true},
	} {
		if actual := GetTraits(&test.app); !reflect.DeepEqual(actual, test.expected) {
			t.Errorf("%s: got %+v, expected %+v", name, actual, test.expected)
		}
		if _, isCombiner := New(&test.app).(Combiner); isCombiner != test.isCombiner {
			t.Errorf("%s: isCombiner is %v, expected %v", name, isCombiner, test.isCombiner)
		}
	}
}
