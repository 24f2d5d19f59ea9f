package program

import (
	"cmp"
	"fmt"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/namedoutput"
	"mapreduce/mr/internal/pyformat"
	"mapreduce/mr/internal/pyvalue"
)

// pythonNamedOutputs formats what a Python app appends to its named outputs.
type pythonNamedOutputs struct {
	writer  *namedoutput.Writer // may be nil
	outputs map[string]*pythonNamedOutput

	frameDecoder, itemDecoder pyvalue.Decoder
	row                       []byte
}

type pythonNamedOutput struct {
	name    string
	encoder *pyformat.ResultEncoder
	schema  namedoutput.Schema // set by the first row
}

// writeItems writes the items of a [python.NamedItems] frame.
func (n *pythonNamedOutputs) writeItems(payload []byte) error {
	if n.writer == nil {
		return &apptask.Error{Err: apptask.ErrNoNamedOutputs}
	}
	n.frameDecoder.Reset(payload)
	for count := n.frameDecoder.ReadListLength(); count > 0 && n.frameDecoder.Err() == nil; count -= 2 {
		name := n.frameDecoder.ReadOptionalBytes()
		if err := n.writeItem(name, n.frameDecoder.ReadOptionalBytes()); err != nil {
			err = fmt.Errorf("appending to outputs[%q]: %w", name, err)
			return cmp.Or[error](n.writer.GetWriteError(), &apptask.Error{Err: apptask.MarkPermanent(err)})
		}
	}
	return n.frameDecoder.Err()
}

func (n *pythonNamedOutputs) writeItem(name, item []byte) error {
	output := n.outputs[string(name)]
	if output == nil {
		if n.outputs == nil {
			n.outputs = map[string]*pythonNamedOutput{}
		}
		output = &pythonNamedOutput{name: string(name), encoder: pyformat.NewResultEncoder(n.writer.GetFormat())}
		n.outputs[output.name] = output
	}
	n.itemDecoder.Reset(item)
	key, value, err := n.itemDecoder.ReadItem()
	if err == nil {
		n.row, err = output.encoder.AppendResult(n.row[:0], key, value)
	}
	if err != nil {
		return err
	}
	if output.schema.TypeName == "" {
		header := string(output.encoder.GetHeader())
		output.schema = namedoutput.Schema{TypeName: fmt.Sprintf("results with the header %q", header), Header: header}
	}
	return n.writer.WriteRows(output.name, output.schema, n.row)
}
