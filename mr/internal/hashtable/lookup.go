package hashtable

// LookUpBatch calls visit for each key of the batch, in order, with the key's value and whether
// the table contains it. It empties the batch, even if visit panics. It does not modify
// the slots, so it may run concurrently with [Table.All].
func (t *Table) LookUpBatch(visit func(n int64, found bool)) {
	defer func() { t.batchLength, t.batchLongKeys = 0, t.batchLongKeys[:0] }()
	batch, homes, slots := t.batch[:t.batchLength], t.prefetchHomeSlots(), t.slots
	mask := uint32(len(slots) - 1)
	for i := range batch {
		k := batch[i].key
		for index := homes[i]; ; index = (index + 1) & mask {
			s := &slots[index]
			if s.hi == 0 || s.lo == k.lo && (s.hi == k.hi && !s.isLong() || t.equalLongKeys(s.key, k)) {
				visit(s.value, s.hi != 0)
				break
			}
		}
	}
}
