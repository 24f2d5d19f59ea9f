package program

import (
	"fmt"
	"sync/atomic"
	"unsafe"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/adapter"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/rows"
)

// A batchMapper calls a typed Map for the rows of batch, until it fails or isCancelled is
// set. Before each call it sets rowIndex.
type batchMapper func(batch rows.Batch, isCancelled *atomic.Bool, rowIndex *int) error

// newBatchMapper returns a batchMapper whose pairs go to emit. stage is that of emit, or nil.
//
// It is not inlined, since the compiler does not inline calls within a copied closure.
//
//go:noinline
func (p *typedProgram) newBatchMapper(task *app.Task, tracker *progress.Tracker, emit adapter.FuncValue, stage *adapter.Stage) batchMapper {
	if stage != nil && p.funcs.PairOperations.StageRows != nil {
		stageRows, taskArgument := p.funcs.PairOperations.StageRows, unsafe.Pointer(unsafe.SliceData(getTaskWords(p.funcs.Map, 2, task)))
		return func(batch rows.Batch, isCancelled *atomic.Bool, rowIndex *int) error {
			return stageRows(taskArgument, batch.Rows, len(batch.Spans), stage, isCancelled, rowIndex)
		}
	}
	mapRow, rowSize := bindMap[unsafe.Pointer](p.funcs.Map, task), p.funcs.Record.Elem().Size()
	return func(batch rows.Batch, isCancelled *atomic.Bool, rowIndex *int) error {
		for i := 0; i < len(batch.Spans) && !isCancelled.Load(); i++ {
			*rowIndex = i
			tracker.Mark()
			if err := mapRow(unsafe.Add(batch.Rows, uintptr(i)*rowSize), emit); err != nil {
				return err
			}
		}
		return nil
	}
}

// A rowMapper calls a typed Map for each row of a source.
type rowMapper struct {
	mapBatch batchMapper

	task    *app.Task
	attempt *Attempt
	sink    Sink
}

func (m *rowMapper) mapSource(reader *rowReader, source Source) error {
	isCancelled, stop := watchCancellation(m.attempt.Context)
	defer stop()
	reader.tracker = m.attempt.Tracker
	var spans []rows.Span // of the current batch
	var index, indexInRow int
	getID := func() int64 { return source.IDs.BaseID + reader.blockOffset + int64(spans[index].Start) }
	if source.IDs != nil && source.Rows != nil {
		apptask.SetRecordIDSource(m.task, getID, source.IDs.MaxID)
	}
	mapSelectedRows := func(batch rows.Batch) error {
		for index = 0; index < len(spans) && !isCancelled.Load(); index++ {
			if source.IsSelected(getID()) {
				row := rows.Batch{Rows: unsafe.Add(batch.Rows, uintptr(index)*reader.rowSize), Spans: spans[index : index+1]}
				if err := m.mapBatch(row, isCancelled, &indexInRow); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return reader.readRows(source, func(batch rows.Batch) (int, error) {
		spans = batch.Spans
		err := apptask.CallApp(func() error {
			if source.IsSelected != nil {
				return mapSelectedRows(batch)
			}
			return m.mapBatch(batch, isCancelled, &index)
		})
		if taskErr := apptask.GetTaskError(m.task); taskErr != nil {
			return noRow, fmt.Errorf("mapping %s: %w", source.Name, taskErr)
		}
		if err != nil {
			return index, err
		}
		return noRow, m.attempt.CheckSink(m.sink)
	})
}
