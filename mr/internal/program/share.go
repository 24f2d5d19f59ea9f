package program

import (
	"slices"
	"sync"

	"mapreduce/mr/app"
)

// ShareSetup returns a copy of a whose Setup and Match call those of a only once.
// Other calls wait for that one, and repeat its outcome.
func ShareSetup(a *app.App) *app.App {
	shared := *a
	if a.Setup != nil {
		setup := callOnce(func(t *app.Task) (struct{}, error) { return struct{}{}, a.Setup(t) })
		shared.Setup = func(t *app.Task) error {
			_, err := setup(t)
			return err
		}
	}
	if a.Match != nil {
		shared.Match = callOnce(a.Match)
	}
	shared.Stages = slices.Clone(a.Stages)
	for index := range shared.Stages {
		inputs := slices.Clone(a.Stages[index].Inputs)
		for i := range inputs {
			inputs[i].App = *ShareSetup(&inputs[i].App)
		}
		shared.Stages[index].Inputs = inputs
	}
	return &shared
}

func callOnce[R any](f func(*app.Task) (R, error)) func(*app.Task) (R, error) {
	firstTask := make(chan *app.Task, 1)
	getOutcome := sync.OnceValues(func() (R, error) { return f(<-firstTask) })
	return func(t *app.Task) (R, error) {
		select {
		case firstTask <- t:
		default:
		}
		return getOutcome()
	}
}
