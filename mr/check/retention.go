package check

import "mapreduce/mr/app"

// A recordPool gives Map copies of its records that stay intact after the call,
// so that a retained record affects no check but [checker.checkRetention].
type recordPool struct {
	copies    map[string][]byte // by content
	mapRecord func(*app.Task, []byte) error
}

// mapCopy is the Map of an [app.App].
func (p *recordPool) mapCopy(t *app.Task, record []byte) error {
	buffer, exists := p.copies[string(record)]
	if !exists {
		buffer = make([]byte, len(record))
		p.copies[string(record)] = buffer
	}
	copy(buffer, record)
	return p.mapRecord(t, buffer)
}

// overwriteCopies changes all copies that Map may have retained, and returns a
// function that restores them.
func (p *recordPool) overwriteCopies() (restore func()) {
	for _, buffer := range p.copies {
		for i := range buffer {
			buffer[i] = '#'
		}
	}
	return func() {
		for content, buffer := range p.copies {
			copy(buffer, content)
		}
	}
}

// checkRetention tests whether the result changes when each record is
// overwritten after its call of Map, as mrtest does.
func (c *checker) checkRetention(lines []line) *Finding {
	inputs := buildInputs(lines, false)
	runTwice := func(a app.App) output {
		c.runApp(a, inputs, true) // so that the app's state comes from this variant
		out, err := c.runApp(a, inputs, true)
		if err != nil {
			return formatFailure(err)
		}
		return out
	}
	intact := runTwice(c.app)
	direct := c.app
	direct.Map = c.records.mapRecord
	restore := c.records.overwriteCopies()
	overwritten := runTwice(direct)
	restore()
	if intact.equals(overwritten) || !intact.equals(runTwice(c.app)) {
		return nil
	}
	return newFinding(RetainedRecord, "Map retains its record after it returns, but the engine reuses that buffer.",
		"Copy what must outlive the call, with bytes.Clone(record) or string(record).", formatSample(lines, false),
		formatComparison("with intact records, the map gives", intact, "with each overwritten after its call", overwritten))
}
