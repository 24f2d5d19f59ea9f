package coordinator

import (
	"sync"

	"mapreduce/mr/internal/taskresult"
)

// A skipCounter counts the skipped lines of committed tasks. A line that several stages skip
// counts for the first of them only. The zero value is empty.
type skipCounter struct {
	mu     sync.Mutex
	count  int
	owners map[lineID]*stage
}

type lineID struct {
	file string
	line int64
}

// addLines adds lines of s if sign is +1, and removes them if it is -1. It returns the new count.
func (c *skipCounter) addLines(s *stage, lines []taskresult.BadLine, sign int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.owners == nil {
		c.owners = map[lineID]*stage{}
	}
	for _, line := range lines {
		id := lineID{line.File, line.Line}
		if owner := c.owners[id]; !s.isAdvisory && (owner == nil || owner == s) {
			c.owners[id], c.count = s, c.count+sign
		}
	}
	return c.count
}

// isCounted reports whether line counts for s. No task may be running.
func (c *skipCounter) isCounted(s *stage, line taskresult.BadLine) bool {
	return c.owners[lineID{line.File, line.Line}] == s
}
