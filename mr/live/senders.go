package live

import (
	"errors"
	"math"
)

// maxSenders bounds the entries left by senders that exit without a Leave request.
const maxSenders = 10_000

var errUnknownSender = errors.New("the server no longer has the batches that it acknowledged: " +
	"it was restarted without its -state, or has evicted this sender")

// A senderTable has the number of committed batches of each sender.
//
// A sender can be evicted at any time: only the server allocates IDs, and it rejects an
// unknown one, so no batch is committed twice.
type senderTable struct {
	Known map[uint64]senderProgress
	Clock uint64 // logical time: the number of calls of recordProgress
}

type senderProgress struct {
	BatchCount uint64
	LastActive uint64 // the Clock of the sender's last request
}

// isCommitted reports whether the batch with a sequence number is in the aggregate. It
// returns errUnknownSender for an unknown id or a gap in the sequence.
func (s *senderTable) isCommitted(id, batch uint64) (bool, error) {
	p, ok := s.Known[id]
	if !ok || batch > p.BatchCount+1 {
		return false, errUnknownSender
	}
	return batch <= p.BatchCount, nil
}

// recordProgress sets the batch count of a new or known sender. Above maxSenders it evicts
// the least recently active one.
func (s *senderTable) recordProgress(id, batches uint64) {
	if s.Known == nil {
		s.Known = make(map[uint64]senderProgress)
	}
	s.Clock++
	if s.Known[id] = (senderProgress{batches, s.Clock}); len(s.Known) <= maxSenders {
		return
	}
	oldest, oldestTime := id, uint64(math.MaxUint64)
	for id, p := range s.Known {
		if p.LastActive < oldestTime {
			oldest, oldestTime = id, p.LastActive
		}
	}
	s.removeSender(oldest)
}

func (s *senderTable) removeSender(id uint64) { delete(s.Known, id) }
