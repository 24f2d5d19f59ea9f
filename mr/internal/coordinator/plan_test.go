package coordinator

import (
	"testing"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/protocol"
)

func TestDefaultSplits(t *testing.T) {
	classic, commands := app.App{ClassicMap: func(string, string) []app.KeyValue { return nil }}, app.App{Mapper: "cat"}
	hadoop := app.App{Mapper: "cat", Hadoop: &app.HadoopOptions{Mapper: []string{"cat"}}}
	for name, c := range map[string]struct {
		fileCount, fileSize int64
		app                 app.App
		config              Config
		hasCombine          bool
		minMaps, maxMaps    int
	}{
		"small":                 {fileCount: 1, fileSize: 100 << 10, minMaps: 1, maxMaps: 1},
		"medium":                {fileCount: 8, fileSize: 80 << 20, minMaps: 16, maxMaps: 17},
		"with a Combine":        {fileCount: 2, fileSize: 100 << 20, hasCombine: true, minMaps: 4, maxMaps: 4},
		"small, with a Combine": {fileCount: 2, fileSize: 50 << 20, hasCombine: true, minMaps: 4, maxMaps: 4},
		"a terabyte":            {fileCount: 10, fileSize: 100 << 30, config: Config{Reduces: 100}, minMaps: 4000, maxMaps: 4200},
		"and 1000 reduces":      {fileCount: 10, fileSize: 100 << 30, config: Config{Reduces: 1000}, minMaps: 4000, maxMaps: 4100},
		"and a cache":           {fileCount: 10, fileSize: 100 << 30, config: Config{Cache: "c"}, minMaps: 2000, maxMaps: 4200},
		"many small files":      {fileCount: 20_000, fileSize: 100, minMaps: 2, maxMaps: 20},
		"classic":               {fileCount: 1000, fileSize: 100, app: classic, minMaps: 1000, maxMaps: 1000},
		"classic, more":         {fileCount: 1001, fileSize: 100, app: classic, minMaps: 1, maxMaps: 20},
		"classic, large":        {fileCount: 1, fileSize: 1 << 30, app: classic, config: Config{Split: 1 << 20}, minMaps: 1, maxMaps: 1},
		"commands":              {fileCount: 1, fileSize: 1 << 30, app: commands, minMaps: 1, maxMaps: 1},
		"commands, small files": {fileCount: 32, fileSize: 100, app: commands, config: Config{Workers: 4}, minMaps: 4, maxMaps: 4},
		"Hadoop, small files":   {fileCount: 2, fileSize: 32 << 20, app: hadoop, config: Config{Workers: 4}, minMaps: 2, maxMaps: 2},
		"Hadoop, large file":    {fileCount: 1, fileSize: 33 << 20, app: hadoop, config: Config{Workers: 4}, minMaps: 4, maxMaps: 32},
		"commands and split":    {fileCount: 1, fileSize: 1 << 30, app: commands, config: Config{Split: 1 << 28}, minMaps: 4, maxMaps: 4},
	} {
		j := &job{Config: c.config}
		for range c.fileCount {
			j.inputs = append(j.inputs, input.File{Size: c.fileSize})
		}
		traits := program.Traits{Splittable: true}
		if c.app.ClassicMap != nil || c.app.Mapper != "" {
			traits = program.GetTraits(&c.app)
		}
		traits.HasReduce, traits.HasCombineFunc = true, c.hasCombine
		policy := chooseSplitPolicy(j, protocol.AppDescriptor{Traits: traits})
		if mapCount := len(input.PlanSplits(j.inputs, policy)); mapCount < c.minMaps || mapCount > c.maxMaps {
			t.Errorf("%s: %d maps, expected %d to %d", name, mapCount, c.minMaps, c.maxMaps)
		}
	}
}
