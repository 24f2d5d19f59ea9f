package shuffle

import (
	"io"

	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/progress"
)

// A spillFile holds the contents of the sorter: a segment for each
// partition that had pairs, in order.
type spillFile struct {
	path     string
	segments []spillSegment
}

type spillSegment struct {
	partition int
	offset    int64
	kvfile.Info
}

// spillSorter empties the sorter into a file.
func (c *Collector) spillSorter() {
	if c.err == nil && c.sorter.groupCount > 0 {
		c.callRecovering(c.writeSpill)
	}
	c.sorter = sorter{region: c.region}
}

func (c *Collector) writeSpill() {
	defer c.task.Tracker.BeginActivity(progress.Spilling).EndActivity()
	var segments []spillSegment
	path, err := c.writeScratchFile(func(file io.Writer) error {
		var offset int64
		return c.forEachSortedPartition(func(partition int, s Stream) error {
			c.writer.Reset(file)
			info, err := WriteStream(&c.writer, s)
			segments = append(segments, spillSegment{partition, offset, info})
			offset += info.Bytes
			return err
		})
	})
	c.spills, c.err = append(c.spills, spillFile{path, segments}), err
}

// mergeSpills calls f for each partition that has pairs in any spill.
func (c *Collector) mergeSpills(f func(partition int, s Stream) error) error {
	defer c.task.Tracker.BeginActivity(progress.Spilling).EndActivity()
	merger := c.newMerger()
	for p := range c.task.Partitions {
		var segments []kvfile.Segment
		for i := range c.spills {
			if s := &c.spills[i]; len(s.segments) > 0 && s.segments[0].partition == p {
				segments = append(segments, kvfile.Segment{Path: s.path, Offset: s.segments[0].offset, Info: s.segments[0].Info})
				s.segments = s.segments[1:]
			}
		}
		if len(segments) == 0 {
			continue
		}
		merged, err := merger.Merge(segments)
		if err == nil {
			err = f(p, merged)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
