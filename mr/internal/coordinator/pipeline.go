package coordinator

import "mapreduce/mr/internal/program"

// A mapSource makes the stages that read one input: files of the job, or a dataset.
type mapSource interface {
	newSampleStage(name string, partitionCount int) *stage
	// newMapStage returns a stage without an output. samples must be set when it starts.
	newMapStage(name string, partitionCount int, samples *[]*stage) *stage
}

// A pipeline connects the stages of one map and reduce: for each input a sample, if the
// partitions are key ranges, and a map; and then one reduce. Its user sets their outputs.
type pipeline struct {
	services       *taskServices
	partitionCount int // 0 if there is no reduce
	samples, maps  []*stage
}

// addInput adds the stages that read source. sample is nil if the Map needs none.
func (p *pipeline) addInput(source mapSource, traits program.Traits, sampleName, mapName string) (sample, mapping *stage) {
	if traits.TotalOrder && p.partitionCount > 1 {
		sample = source.newSampleStage(sampleName, p.partitionCount)
		p.samples = append(p.samples, sample)
	}
	mapping = source.newMapStage(mapName, p.partitionCount, &p.samples)
	p.maps = append(p.maps, mapping)
	return sample, mapping
}

// newShuffle returns the input of taskCount tasks that reduce the partitions.
func (p *pipeline) newShuffle(taskCount int) *shuffleInput {
	return &shuffleInput{job: p.services.job, producers: p.maps, taskCount: taskCount}
}

// newReduce returns the stage that has a task for each partition or, with allowsKeyRanges, several for a large one.
func (p *pipeline) newReduce(name string, allowsKeyRanges bool) *stage {
	s := newReduceStage(name, p.newShuffle(p.partitionCount), p.services)
	s.allowKeyRanges(allowsKeyRanges)
	return s
}
