package namedoutput

import (
	"io"

	"mapreduce/mr/internal/kvfile"
)

// dividerBudget is the number of bytes that a [Divider] buffers.
const dividerBudget = 32 << 20

// A Part is one file of a named output: its header, and the rows of consecutive tasks.
type Part struct {
	ID int // unique among the parts of a [Divider]
	kvfile.Sum
}

// An Output is a named output and its parts, in order.
type Output struct {
	Name  string
	Parts []Part

	isPartComplete bool // the next row starts another part
}

// A Divider divides packs into the parts of each named output.
type Divider struct {
	partSize     int64
	appendToPart func(partID int, data []byte) error

	buffers   bufferSet
	outputs   []Output // parallel to buffers.buffers
	partCount int
}

// NewDivider returns a divider that ends a part after the first pack with which it has partSize
// bytes. The first call of appendToPart for an ID must create that part.
func NewDivider(partSize int64, appendToPart func(partID int, data []byte) error) *Divider {
	d := &Divider{partSize: partSize, appendToPart: appendToPart}
	d.buffers = bufferSet{budget: dividerBudget, write: d.writeBuffer}
	return d
}

// AddPack adds the rows of pack, which has size bytes, after those of earlier calls.
func (d *Divider) AddPack(pack io.Reader, size int64) error {
	err := ReadPack(pack, size, func(segment Segment) error {
		b, err := d.buffers.getBuffer(segment.Name, segment.Schema)
		if err != nil {
			return err
		}
		if b.index == len(d.outputs) {
			d.outputs = append(d.outputs, Output{Name: b.Name, isPartComplete: true})
		}
		rows, output := b.Rows, &d.outputs[b.index]
		if output.isPartComplete {
			output.Parts, output.isPartComplete = append(output.Parts, Part{ID: d.partCount}), false
			d.partCount++
			rows = append(rows, b.Header...)
		}
		return d.buffers.setRows(b, append(rows, segment.Rows...))
	})
	for i := 0; i < len(d.outputs) && err == nil; i++ {
		if output, b := &d.outputs[i], d.buffers.buffers[i]; output.getLastPart().Bytes+int64(len(b.Rows)) >= d.partSize {
			output.isPartComplete, err = true, d.buffers.flushBuffer(b)
		}
	}
	return err
}

func (o *Output) getLastPart() *Part { return &o.Parts[len(o.Parts)-1] }

func (d *Divider) writeBuffer(b *buffer) error {
	part := d.outputs[b.index].getLastPart()
	part.Write(b.Rows)
	return d.appendToPart(part.ID, b.Rows)
}

// Finish writes the remaining rows, and returns the outputs.
func (d *Divider) Finish() ([]Output, error) {
	err := d.buffers.flushAll()
	return d.outputs, err
}
