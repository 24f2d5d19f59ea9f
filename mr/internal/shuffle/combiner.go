package shuffle

import (
	"fmt"
	"slices"
	"strconv"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/offheap"
	"mapreduce/mr/internal/progress"
)

// maxCombinedBytes is the size of combined values at which a batch ends.
const maxCombinedBytes = 16 << 10

// ParseInteger parses a value for an app's Combine. It panics with an error if value
// is not a decimal integer, since Emit cannot return one.
func ParseInteger(value []byte) int64 {
	n, err := strconv.Atoi(string(value))
	if err != nil {
		panic(fmt.Errorf("the app's Combine takes integers, but the value %.200q was emitted", value))
	}
	return int64(n)
}

// newStream returns the groups of source, with the values of each key folded into one if
// there is a combiner.
func (w *workspace) newStream(source batchSource) Stream {
	groups := &groupStream{batchSource: source}
	if !w.options.HasCombiner() {
		return groups
	}
	c := &combiner{groups: groups, options: &w.options, tracker: w.task.Tracker, acc: make([]byte, 0, 32)}
	return &groupStream{batchSource: c, hasWholeGroups: true}
}

// A combiner is a [batchSource] with one pair for each key of groups.
type combiner struct {
	groups  *groupStream
	options *Options
	tracker *progress.Tracker

	batch  []kvfile.Pair
	values []byte // of those pairs of batch that have been combined
	acc    []byte
	err    error
}

// NextBatch reads another batch of c.groups only for its first key, since that invalidates the
// pairs that it has passed on.
func (c *combiner) NextBatch() []kvfile.Pair {
	clear(c.batch) // which may refer to a long string
	batch, groups := c.batch[:0], c.groups
	for c.values = c.values[:0]; c.err == nil && (len(batch) == 0 || groups.index < groups.lastGroupIndex); {
		start, end := groups.index, groups.index
		for end < groups.lastGroupIndex && groups.pairs[end+1].IsFirst { // the key has one value
			end++
		}
		if groups.index = end; end > start {
			batch = append(batch, groups.pairs[start:end]...)
			continue
		}
		key, ok := groups.NextKey()
		if !ok {
			break
		}
		first, _ := groups.NextValue()
		c.acc = offheap.Append(c.acc[:0], first)
		if value, hasValue := groups.NextValue(); hasValue {
			if err := c.foldValues(value); err != nil {
				c.err = &apptask.Error{Err: fmt.Errorf("combining key %s: %w", c.options.formatKey(key), err)}
				break
			}
		}
		offset := len(c.values)
		if offset+len(c.acc) > maxCombinedBytes {
			batch = append(batch, kvfile.Pair{Key: key, Value: c.acc, IsFirst: true})
			break
		}
		c.values = offheap.Append(c.values, c.acc)
		batch = append(batch, kvfile.Pair{Key: key, Value: c.values[offset:], IsFirst: true})
	}
	c.batch = batch
	return batch
}

// foldValues combines acc with value and with all the values after it.
func (c *combiner) foldValues(value []byte) (err error) {
	if typed := c.options.CombineTyped; typed != nil {
		c.acc, err = typed.foldEncoded(c.acc, value, c.groups, c.tracker)
		return err
	}
	if c.options.Combine != nil {
		n := ParseInteger(c.acc)
		for more := true; more; value, more = c.groups.NextValue() {
			n = c.options.Combine(n, ParseInteger(value))
			c.tracker.Mark()
		}
		c.acc = strconv.AppendInt(c.acc[:0], n, 10)
		return nil
	}
	for more := true; more; value, more = c.groups.NextValue() {
		acc, err := c.options.CombineBytes(c.acc, slices.Clip(value))
		if err != nil {
			return err
		}
		c.acc = CopyCombineResult(c.acc, acc)
		c.tracker.Mark()
	}
	return nil
}

// CopyCombineResult returns the result of CombineBytes in memory that the caller owns, given
// the acc that was passed to it. The result may be the value, or the app's own.
func CopyCombineResult(acc, result []byte) []byte {
	if len(result) > 0 && cap(acc) > 0 && &result[0] == &acc[:1][0] {
		return result
	}
	return append(acc[:0], result...)
}

func (c *combiner) Err() error {
	if c.err != nil {
		return c.err
	}
	return c.groups.Err()
}
