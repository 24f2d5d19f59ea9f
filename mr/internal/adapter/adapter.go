package adapter

import (
	"sync/atomic"
	"unsafe"
)

// A FuncValue is a Go function value whose type the engine cannot name.
type FuncValue = unsafe.Pointer

// An EmitFactory returns an emit function that calls acquire, stores its arguments at the
// returned addresses, and calls release.
type EmitFactory = func(acquire func() (first, second unsafe.Pointer), release func()) FuncValue

// PairOperations are the operations on a key type K and a value type V.
type PairOperations = struct {
	// NewEmit makes a func(K, V).
	NewEmit EmitFactory
	// NewTextKeyEmit makes a func(K, V) for a K that is a string or a byte slice. It passes
	// the key to tryAdd, stores the value at the returned address, and clears isHeld. If
	// the address is nil, it calls fallback, a func(K, V), instead.
	NewTextKeyEmit func(tryAdd func(key string) unsafe.Pointer, isHeld *uint32, fallback FuncValue) FuncValue
	// NewStagingEmit makes a func(K, V) for a K that is a string, which is not safe for
	// concurrent use. It appends each pair to stage.
	NewStagingEmit func(stage *Stage) FuncValue
	// StageRows calls Map for the count rows of an array, with the Task parameter at task and
	// an emit function like that of NewStagingEmit, until Map fails or isCancelled is set.
	// Before each call it sets rowIndex. It is nil unless the loader has generated it.
	StageRows RowLoop
	// FoldValues folds values[i] into accumulators[indexes[i]] with combine, for each i in
	// order. Both are arrays of V, and count accumulators are in use. An index equal to
	// count starts the next accumulator. It sets marked after each call of combine.
	FoldValues FoldLoop
	// NewSequence makes an iter.Seq[V] of the values at the addresses that nextValue returns before nil.
	NewSequence func(nextValue func() unsafe.Pointer) FuncValue
	// BindReduce returns a function that calls reduce with the machine words of its Task
	// parameter, the K at key, one to three sequences, and emit.
	BindReduce func(reduce FuncValue, taskWords []unsafe.Pointer, key unsafe.Pointer, sequences []FuncValue, emit FuncValue) func() error
}

// A RowLoop is the type of the StageRows of [PairOperations].
type RowLoop = func(task, rows unsafe.Pointer, count int, stage *Stage, isCancelled *atomic.Bool, rowIndex *int) error

// A FoldLoop is the type of the FoldValues of [PairOperations].
type FoldLoop = func(combine FuncValue, accumulators, values unsafe.Pointer, indexes []uint32, count uint32, marked *atomic.Bool)

// A Stage is a batch of pairs with string keys.
type Stage = struct {
	Keys   [stageLength]string
	Values unsafe.Pointer // an array of as many values
	Length int
	Flush  func()       // processes the pairs, and sets Length to 0
	Marked *atomic.Bool // is set for each pair
}

const (
	stageLength = 256
	// maxStagedKeySize bounds the memory that the keys of a stage keep alive.
	maxStagedKeySize = 4 << 10
)

// setFlag writes flag only if it is not set, which is cheap enough for each record.
func setFlag(flag *atomic.Bool) {
	if !flag.Load() {
		flag.Store(true)
	}
}

// AdaptPair returns the operations for the parameters of an emit function, which may be nil.
func AdaptPair[K, V interface{}](func(K, V)) *PairOperations {
	return &PairOperations{
		NewEmit: newPairEmit[K, V], NewTextKeyEmit: newTextKeyEmit[K, V], NewStagingEmit: newStagingEmit[K, V],
		FoldValues: foldValues[V], NewSequence: newSequence[V], BindReduce: bindReduce[K],
	}
}

// AdaptResult returns the factory for the type of an emit function, which may be nil.
func AdaptResult[R interface{}](func(R)) EmitFactory {
	return func(acquire func() (first, second unsafe.Pointer), release func()) FuncValue {
		return convertFunc[FuncValue](func(result R) {
			address, _ := acquire()
			*(*R)(address) = result
			release()
		})
	}
}

func newPairEmit[K, V interface{}](acquire func() (first, second unsafe.Pointer), release func()) FuncValue {
	return convertFunc[FuncValue](func(key K, value V) {
		keyAddress, valueAddress := acquire()
		*(*K)(keyAddress), *(*V)(valueAddress) = key, value
		release()
	})
}

func newTextKeyEmit[K, V interface{}](tryAdd func(key string) unsafe.Pointer, isHeld *uint32, fallback FuncValue) FuncValue {
	emit := convertFunc[func(K, V)](fallback)
	return convertFunc[FuncValue](func(key K, value V) {
		address := tryAdd(*(*string)(unsafe.Pointer(&key)))
		if address == nil {
			emit(key, value)
			return
		}
		*(*V)(address) = value
		*isHeld = 0
	})
}

// newStagingEmit is not inlined, since the compiler does not inline calls within a copied closure.
//
//go:noinline
func newStagingEmit[K, V interface{}](stage *Stage) FuncValue {
	return convertFunc[FuncValue](func(key K, value V) {
		index, text := stage.Length, *(*string)(unsafe.Pointer(&key))
		*(*V)(unsafe.Add(stage.Values, uintptr(index)*unsafe.Sizeof(value))) = value
		stage.Keys[index], stage.Length = text, index+1
		if index+1 == len(stage.Keys) || len(text) > maxStagedKeySize {
			stage.Flush()
		}
		setFlag(stage.Marked)
	})
}

func foldValues[V interface{}](function FuncValue, accumulators, values unsafe.Pointer, indexes []uint32, count uint32, marked *atomic.Bool) {
	combine, batch := convertFunc[func(V, V) V](function), unsafe.Slice((*V)(values), len(indexes))
	for i, index := range indexes {
		accumulator := (*V)(unsafe.Add(accumulators, uintptr(index)*unsafe.Sizeof(batch[0])))
		if index == count {
			*accumulator = batch[i]
			count++
			continue
		}
		*accumulator = combine(*accumulator, batch[i])
		setFlag(marked)
	}
}

func newSequence[V interface{}](nextValue func() unsafe.Pointer) FuncValue {
	return convertFunc[FuncValue](func(yield func(V) bool) {
		for value := nextValue(); value != nil && yield(*(*V)(value)); {
			value = nextValue()
		}
	})
}

// bindReduce relies on Go's calling convention, which passes a function value as one
// pointer, an interface as a struct of two, and an empty struct as nothing.
func bindReduce[K interface{}](reduce FuncValue, taskWords []unsafe.Pointer, key unsafe.Pointer, sequences []FuncValue, emit FuncValue) func() error {
	switch len(taskWords) {
	case 0:
		return bindArguments(reduce, struct{}{}, (*K)(key), sequences, emit)
	case 1:
		return bindArguments(reduce, taskWords[0], (*K)(key), sequences, emit)
	}
	return bindArguments(reduce, InterfaceWords{taskWords[0], taskWords[1]}, (*K)(key), sequences, emit)
}

func bindArguments[T, K interface{}](reduce FuncValue, task T, key *K, sequences []FuncValue, emit FuncValue) func() error {
	return func() error {
		switch s := sequences; len(s) {
		case 1:
			return convertFunc[func(T, K, FuncValue, FuncValue) error](reduce)(task, *key, s[0], emit)
		case 2:
			return convertFunc[func(T, K, FuncValue, FuncValue, FuncValue) error](reduce)(task, *key, s[0], s[1], emit)
		default:
			return convertFunc[func(T, K, FuncValue, FuncValue, FuncValue, FuncValue) error](reduce)(task, *key, s[0], s[1], s[2], emit)
		}
	}
}

// InterfaceWords has the layout of an interface value.
type InterfaceWords = struct{ Table, Data unsafe.Pointer }

// convertFunc converts between a function type and FuncValue.
func convertFunc[To, From interface{}](function From) To { return *(*To)(unsafe.Pointer(&function)) }
