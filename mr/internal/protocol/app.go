package protocol

import (
	"maps"
	"slices"

	"mapreduce/mr/internal/fingerprint"
	"mapreduce/mr/internal/program"
)

// An AppDescriptor is all that the coordinator knows about an app.
type AppDescriptor struct {
	Name       string
	Version    AppVersion
	Traits     program.Traits
	Stages     []program.StageTraits // nil unless the app has several
	ReadsWords bool                  // Map gets words, so a line may have any length
	IsReusable bool                  // Version changes whenever the results would, so they can be resumed and cached
}

// An AppVersion identifies an app with its parameters and side inputs.
type AppVersion struct {
	Fingerprint fingerprint.Fingerprint
	Sources     map[string]string // digests of the files that commands name, by path
}

// DescribeDifference returns a noun phrase for what distinguishes v from other, or ""
// if they match. A source that only one of them has is no difference.
func (v AppVersion) DescribeDifference(other AppVersion) string {
	if difference := fingerprint.Compare(v.Fingerprint, other.Fingerprint); difference != fingerprint.Equal {
		return string(difference)
	}
	for _, path := range slices.Sorted(maps.Keys(v.Sources)) {
		if digest, exists := other.Sources[path]; exists && digest != v.Sources[path] {
			return "another version of " + path
		}
	}
	return ""
}
