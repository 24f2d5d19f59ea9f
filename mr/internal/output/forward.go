package output

import (
	"io"
	"unsafe"
)

// A Forwarder receives the results of a stage that a later stage reads.
type Forwarder struct {
	// EncodeParts returns a typed result as a pair, which is valid until the next call.
	EncodeParts func(parts []unsafe.Pointer) (key, value []byte)
	// Consume gets each result. Its first error becomes that of the printer.
	Consume func(key, value []byte) error
}

// NewForwardingPrinter returns a printer that passes each result to f, and formats none.
func NewForwardingPrinter(f Forwarder) *Printer {
	return &Printer{w: io.Discard, rows: &rowEncoder{forwarder: &f}}
}
