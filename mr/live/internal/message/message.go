// Package message declares the net/rpc messages between mrlive's clients and server.
// A change to them requires a new version in the preamble of [GetProtocol].
package message

import (
	"bytes"
	"fmt"

	"mapreduce/mr/internal/transport"
)

// The service and its methods.
const (
	Service      = "Live"
	MethodSubmit = Service + ".Submit" // Request, Reply
	MethodShow   = Service + ".Show"   // ShowRequest, Page
	MethodStop   = Service + ".Stop"   // StopRequest, Reply
)

const (
	// BatchSize is the text size in bytes at which a batch is sent.
	BatchSize = 4 << 20
	// MaxTextSize is BatchSize plus the longest record, the rest of its block, and a CSV header.
	MaxTextSize = BatchSize + 66<<20
	// MaxPendingBatches is the number of unacknowledged batches that a sender may have.
	MaxPendingBatches = 4
)

// GetProtocol returns the version and limits of a connection.
func GetProtocol() transport.Protocol {
	return transport.Protocol{
		Preamble:        "mrlive 2\n",
		MaxMessageBytes: 16 << 20,
		MaxPayloadBytes: MaxTextSize,
		MaxPendingCalls: MaxPendingBatches + 1,
	}
}

// A Kind selects what a [Request] does.
type Kind int

const (
	Join  Kind = iota + 1 // allocate a sender ID
	Batch                 // aggregate the payload
	Leave                 // release the sender ID
)

// A Request is an operation of a sender. Those of one connection apply in order.
type Request struct {
	Kind     Kind
	Sender   uint64
	Sequence uint64 // of the batch; starts at 1 for each sender
	Parts    []Part // of the payload

	// Result is set by the server on receipt. gob does not transmit channels.
	Result <-chan Reply
	text   []byte
}

func (r *Request) GetPayload() []byte     { return r.text }
func (r *Request) SetPayload(text []byte) { r.text = text }

// CheckParts returns an error unless r.Parts are not empty and total payloadSize bytes.
func (r *Request) CheckParts(payloadSize int) error {
	remainingSize := payloadSize
	for i, part := range r.Parts {
		if part.Size <= 0 || part.Size > remainingSize {
			return fmt.Errorf("part %d has size %d, expected 1 to %d", i, part.Size, remainingSize)
		}
		if part.HeaderSize < 0 || part.HeaderSize > part.Size {
			return fmt.Errorf("part %d has HeaderSize %d, expected 0 to %d", i, part.HeaderSize, part.Size)
		}
		remainingSize -= part.Size
	}
	if remainingSize > 0 {
		return fmt.Errorf("the parts have %d bytes, expected %d", payloadSize-remainingSize, payloadSize)
	}
	return nil
}

// A Part is a range of complete records of one file. It is mapped as a file of its own.
type Part struct {
	From Position // of the text after the header
	Size int
	// HeaderSize bytes at its start repeat the file's text before the first record.
	HeaderSize int
}

// A RowType is what a sender needs to find the header and the records of a file, for an
// app that maps rows.
type RowType struct {
	Format     string // as in app.App
	FieldNames []string
}

// A Position identifies a line of a file. Line numbers start at 1.
type Position struct {
	File string
	Line int64
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// SkipLines returns the position that follows text, which starts at p.
func (p Position) SkipLines(text []byte) Position {
	return Position{p.File, p.Line + int64(bytes.Count(text, []byte{'\n'}))}
}

// A Reply acknowledges or rejects a request. A rejection is final, whereas a request
// whose call has failed may be sent again.
type Reply struct {
	Err             string // the reason for a rejection
	IsSenderUnknown bool   // Err is due to the request's Sender or Sequence

	Sender    uint64   // the ID that a Join has allocated
	IsDurable bool     // the server has a state directory
	RowType   *RowType // in the reply to a Join; nil if the app maps lines
}

// A ShowRequest asks for the next page of the results. The first one on a connection
// takes the snapshot that all pages come from.
type ShowRequest struct {
	Top int // if positive, the number of lines with the largest values
}

// A Page has a range of the results as its payload.
type Page struct {
	IsLast   bool
	Err      string           // only in the last page
	Counters map[string]int64 // only in the last page
	text     []byte
}

func (p *Page) GetPayload() []byte     { return p.text }
func (p *Page) SetPayload(text []byte) { p.text = text }

// A StopRequest is answered when the server has released its address and state.
type StopRequest struct{}
