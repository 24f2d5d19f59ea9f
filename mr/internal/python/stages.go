package python

import (
	"context"
	"errors"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/pyvalue"
)

// A Driver has the methods of app.Driver that mr_job.py calls. Any of them may end its goroutine.
type Driver interface {
	RunStage(name string)
	GetCounter(stage, name string) int64
	SetParam(name, value string)
	DeleteDataset(name string)
	Log(message string)
}

// errDriverContinues ends an interpreter whose driver has caught the exception that stops it.
var errDriverContinues = errors.New("the driver did not stop")

// SetEnvironment records the job's parameters and files, for [Module.RunDriver].
func (m *Module) SetEnvironment(env *apptask.Env) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.environment = env
}

// RunDriver calls the app's function driver, and forwards its calls to d.
func (m *Module) RunDriver(d Driver) error {
	session, err := m.OpenSession(context.Background())
	if err != nil {
		return err
	}
	defer session.Close()
	request := NewRequest("run_driver", 2)
	m.mu.Lock()
	AddEnvironment(request, m.environment.Params, m.environment.Files)
	m.mu.Unlock()

	isInCall := false
	defer func() {
		if isInCall { // d has ended this goroutine; the interpreter is kept
			var stop pyvalue.Encoder
			stop.AddBool(false)
			session.Reply(stop.Data)
			session.Wait()
		}
	}()
	handleResult := NewResultHandler(new(struct{}))
	return session.Call(request, func(kind FrameKind, payload []byte) error {
		switch {
		case kind != Read:
			return handleResult(kind, payload)
		case isInCall:
			return errDriverContinues
		}
		var call [3]string
		if err := DecodePayload(payload, &call); err != nil {
			return err
		}
		isInCall = true
		var reply pyvalue.Encoder
		reply.AddInt(callDriver(d, call[0], call[1], call[2]))
		isInCall = false
		session.Reply(reply.Data)
		return nil
	})
}

func callDriver(d Driver, method, name, value string) (count int64) {
	switch method {
	case "GetCounter":
		return d.GetCounter(name, value)
	case "RunStage":
		d.RunStage(name)
	case "SetParam":
		d.SetParam(name, value)
	case "DeleteDataset":
		d.DeleteDataset(name)
	case "Log":
		d.Log(name)
	}
	return 0
}
