package apptask

import "fmt"

// GetSideInput returns the value that the stage's Load function has built from the named
// dataset. It panics if the stage has no such function.
func (t *Task) GetSideInput(dataset string) any {
	value, exists := t.env.Datasets[dataset]
	if !exists {
		panic(fmt.Errorf("the app calls GetSideInput(%q), but its stage has no Load function for that dataset", dataset))
	}
	return value
}
