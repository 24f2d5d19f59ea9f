package coordinator

import (
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/status"
)

// selectSlowerFile returns file, or the slowest input of m if that took longer.
func selectSlowerFile(file status.SlowFile, m *progress.Measurement) status.SlowFile {
	if seconds := m.SlowestDuration.Seconds(); m.SlowestInput != "" && seconds > file.Seconds {
		return status.SlowFile{Name: m.SlowestInput, Seconds: seconds}
	}
	return file
}

// findSlowestFile returns the slowest input of the committed and the running attempts of p.
func (p *phaseStatistics) findSlowestFile() status.SlowFile {
	file := p.SlowestFile
	for _, current := range p.running {
		file = selectSlowerFile(file, &current.Measurement)
	}
	return file
}
