package program

import (
	"errors"

	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/resultformat"
)

// ErrRepeatMap means that the output of a pass of a map must be discarded, and that another pass
// will not fail in the same way.
var ErrRepeatMap = errors.New("the map must be repeated")

// A Pipeliner is a [Program] whose Map may return before it has mapped its source. It reports
// the failure of a record through [Source.ReportBadRecord].
type Pipeliner interface {
	// FinishMap maps the rest of the sources since its previous call. It must follow their calls
	// of Map, even if one has failed. Both methods may return [ErrRepeatMap].
	FinishMap() error
}

// FinishMap calls the method of that name if p is a [Pipeliner].
func FinishMap(p Program) error {
	if pipeliner, ok := p.(Pipeliner); ok {
		return pipeliner.FinishMap()
	}
	return nil
}

// A ResultEncoder is a [Program] that prints pairs in an encoding of its own.
type ResultEncoder interface {
	NewResultEncoder(format resultformat.Format) output.ResultEncoder
}
