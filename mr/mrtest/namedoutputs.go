package mrtest

import (
	"fmt"
	"strings"
	"sync"

	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/namedoutput"
)

// namedOutputs is the [apptask.NamedSink] of a job.
type namedOutputs struct {
	mu      sync.Mutex
	encoder namedoutput.Encoder
	schemas map[string]namedoutput.Schema
	rows    map[string][]byte
}

func (n *namedOutputs) EmitTo(name string, result any) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, err := manifest.EscapeOutputName(name); err != nil {
		return err
	}
	rows, schema, err := n.encoder.AppendRow(n.rows[name], result)
	first, isKnown := n.schemas[name]
	switch {
	case err != nil:
		return fmt.Errorf("emitting to the named output %q: %w", name, err)
	case isKnown && first != schema:
		return fmt.Errorf("%w, but %q got %s and %s", namedoutput.ErrTypeMismatch, name, first.TypeName, schema.TypeName)
	case !isKnown && len(n.schemas) == namedoutput.MaxNames:
		return fmt.Errorf("%w: %q exceeds the limit of %d names", namedoutput.ErrTooManyNames, name, namedoutput.MaxNames)
	case n.schemas == nil:
		n.schemas, n.rows = map[string]namedoutput.Schema{}, map[string][]byte{}
	}
	name = strings.Clone(name)
	n.schemas[name], n.rows[name] = schema, rows
	return nil
}

// formatFiles returns the content of each named output, or nil if there is none.
func (n *namedOutputs) formatFiles() (files map[string]string) {
	for name, rows := range n.rows {
		if files == nil {
			files = map[string]string{}
		}
		files[name] = n.schemas[name].Header + string(rows)
	}
	return files
}
