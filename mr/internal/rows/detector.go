package rows

import (
	"mapreduce/mr/internal/rows/csvrow"
	"mapreduce/mr/internal/rows/schema"
)

// A Detector detects layouts for one row type and one -format option.
type Detector struct {
	Schema       *Schema
	ForcedFormat Format
}

// NewBoundaryDetector returns a detector for a process that does not have the row type.
// Its layouts locate record boundaries, and must not be given to a [Decoder].
func NewBoundaryDetector(columnNames []string, forcedFormat Format) *Detector {
	descriptor := &schema.Schema{Row: new(schema.Type)}
	for _, name := range columnNames {
		descriptor.Fields = append(descriptor.Fields, &schema.Field{Name: name})
	}
	return &Detector{&Schema{descriptor, csvrow.NewHeaderFinder(descriptor)}, forcedFormat}
}

// ListColumnNames returns the names that a CSV header must have.
func (s *Schema) ListColumnNames() (names []string) {
	for _, field := range s.descriptor.Fields {
		names = append(names, field.Name)
	}
	return names
}

// DetectLayout calls [Detect].
func (d *Detector) DetectLayout(head []byte, isWholeFile bool) (Layout, error) {
	return Detect(head, isWholeFile, d.ForcedFormat, d.Schema)
}
