package live

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

// shutdownTimeout is how long a stopping server waits for its next request to finish.
const shutdownTimeout = 5 * time.Second

// errAbandoned is the failure of a pipeline whose shutdown has timed out.
var errAbandoned = errors.New("the pipeline was abandoned")

// shutDown waits for connections, and finishes the pipeline. If no request finishes
// for shutdownTimeout, it abandons the rest: a call of the app cannot be interrupted,
// so its goroutine, and the memory that it uses, remain until it returns.
func (p *pipeline) shutDown(connections *sync.WaitGroup, log func(string)) error {
	finished := make(chan error, 1)
	go func() {
		connections.Wait()
		finished <- p.drainAndClose()
	}()
	for {
		select {
		case err := <-finished:
			return err
		case <-p.progress:
		case <-time.After(shutdownTimeout):
			if !p.abandonRequests() {
				return p.getFailure()
			}
			log(fmt.Sprintf("no request finished for %v, so the remaining ones are abandoned and not acknowledged: "+
				"check whether the app's Map, combiner or Reduce loops, or a client has stopped reading", shutdownTimeout))
			return nil
		}
	}
}

// abandonRequests releases the state, once its operations in progress have ended, and
// prevents further ones. The journal already has every acknowledged batch. The
// result is false if the pipeline has failed or finished by then.
func (p *pipeline) abandonRequests() bool {
	p.stateMutex.Lock()
	defer p.stateMutex.Unlock()
	if p.isStateClosed {
		return false
	}
	p.failOnce.Do(func() {
		p.err = errAbandoned
		close(p.failed)
	})
	p.closeState()
	return p.getFailure() == errAbandoned
}

// closeState requires p.stateMutex.
func (p *pipeline) closeState() {
	if p.state != nil && !p.isStateClosed {
		p.state.close()
	}
	p.isStateClosed = true
}

// updateState calls operation, if there is a state and the pipeline has not failed.
func (p *pipeline) updateState(operation func(*state) error) {
	p.stateMutex.RLock()
	defer p.stateMutex.RUnlock()
	if p.state != nil && p.getFailure() == nil {
		p.recordFailure(operation(p.state))
	}
}
