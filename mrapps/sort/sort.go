// Sort puts lines in byte order: "cat mr-out-*" equals "LC_ALL=C sort".
//
//	mrrun sort FILE...
package main

// Task declares the engine methods that this app calls.
type Task interface {
	Emit(key, value []byte)
}

// TotalOrder keeps keys in order across the result files, not just within each.
var TotalOrder = true

// Map makes a key of each line. With no Reduce, a key is printed as often as it
// was emitted.
func Map(t Task, line []byte) error {
	t.Emit(line, nil)
	return nil
}

func main() {}
