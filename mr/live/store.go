package live

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"mapreduce/mr/live/internal/aggregate"
	"mapreduce/mr/live/internal/message"
	"mapreduce/mr/status"
)

// A store is the in-memory data of a server, all of which its state persists. Only the
// committer modifies it.
type store struct {
	*aggregate.Aggregate
	senders senderTable
}

// updateSenders applies e to s.senders, both when serving and during a replay.
func (s *store) updateSenders(e entry) {
	switch e.Kind {
	case entrySenders:
		s.senders = importSenders(e.Senders)
	case entryJoin, entryBatch:
		s.senders.recordProgress(e.Sender, e.Batch)
	case entryLeave:
		s.senders.removeSender(e.Sender)
	}
}

// applyRequest applies a sender's request. It returns the reply, and the entry that must
// be durable before the reply is sent; its Kind is 0 if there is none.
func (s *store) applyRequest(op *operation, limit int64) (message.Reply, entry) {
	var r message.Reply
	e := entry{Kind: entryLeave, Sender: op.Sender}
	switch op.Kind {
	case message.Join:
		e = entry{Kind: entryJoin, Sender: rand.Uint64()}
		r.Sender = e.Sender
	case message.Batch:
		isDuplicate, err := s.senders.isCommitted(op.Sender, op.Sequence)
		if isDuplicate || err != nil {
			return newReply(err), entry{}
		}
		if err = op.err; err == nil {
			batch := entry{Kind: entryBatch, Sender: op.Sender, Batch: op.Sequence, Counters: op.buffer.delta.Counters}
			if err = s.AddDelta(&op.buffer.delta, limit); err == nil {
				s.updateSenders(batch)
				return r, batch
			}
		}
		if errors.Is(err, aggregate.ErrFull) {
			err = fmt.Errorf("the server has %d keys, and this data would take it past its -memory of %s: increase -memory",
				s.CountKeys(), status.FormatBytes(limit))
		}
		// A rejection removes the sender, so that a duplicate of the batch that is still in
		// transit cannot be committed afterwards.
		r = newReply(err)
	}
	s.updateSenders(e)
	return r, e
}
