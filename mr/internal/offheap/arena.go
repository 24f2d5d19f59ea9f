package offheap

// arenaChunkSize is small because one retained copy keeps its whole chunk alive.
const arenaChunkSize = 8 << 10

// An Arena copies byte strings into garbage-collected chunks that it never
// reuses, so a copy is valid for as long as it is referenced. The zero Arena is
// ready for use.
type Arena struct {
	chunk []byte
	used  int
}

// Clone returns a copy of s that has no spare capacity.
func (a *Arena) Clone(s []byte) []byte {
	if len(s) >= len(a.chunk)-a.used {
		if len(s) > arenaChunkSize/4 {
			return append([]byte(nil), s...)[:len(s):len(s)]
		}
		a.chunk, a.used = make([]byte, arenaChunkSize), 0
	}
	start := a.used
	a.used += len(s)
	return Append(a.chunk[start:start], s)[:len(s):len(s)]
}
