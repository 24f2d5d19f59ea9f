package python

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/digest"
)

// encodingVersion must be raised when package pyvalue or pyformat gives other bytes for the
// same values, since stored map output would no longer match.
const encodingVersion = 2

// ErrModuleChanged means that a new interpreter found other code than the first one did.
var ErrModuleChanged = errors.New("the app, or a module that it imports, was changed during the job; run the job again")

// A Module is an app that has been imported. It keeps the interpreters that are not in use, and
// is safe for concurrent use.
type Module struct {
	// ID changes with the app's source, the modules that it imports, and Python's minor version.
	ID string
	// Stages has one stage without a name, unless the app declares STAGES.
	Stages    []Stage
	HasDriver bool

	path  string
	steps []*Step // of all stages

	mu          sync.Mutex
	idle        []*interpreter
	isClosed    bool
	environment *apptask.Env // for the driver
}

// CustomCombiner is the [Step.Combiner] of a function that only Python can run.
const CustomCombiner = "function"

// A Stage has the declarations of a stage, as in app.Stage.
type Stage struct {
	Name, Output, Only, Except string
	Steps                      []*Step
	SideInputs                 []string
}

// A Step has the declarations of one input of a stage, and of the stage's reduce.
type Step struct {
	From    string   // as in app.StageInput
	Format  string   // lines, csv, jsonl or raw
	Columns []string // CSV_COLUMNS
	// AccessedKeys, unless nil, has all the keys of a record that the mapper can read or assign.
	// If YieldsRecord, the mapper's only other use of a record is to yield it.
	AccessedKeys []string
	YieldsRecord bool
	Combiner     string // "", CustomCombiner, or a name for [pyvalue.NewCombineFunc]

	HasReducer, HasReduce, SortValues, TotalOrder, TakesRecordID bool

	module *Module
	index  int
}

// A description is the result of importing an app.
type description struct {
	Code      string // changes with any code that the app can run
	Stages    []Stage
	HasDriver bool
}

func (d *description) computeID() string {
	_, driverSources := getDriver()
	return digest.Sprintf("python %d %q %s", encodingVersion, d.Code, driverSources)
}

// Load imports the app at the absolute path in a new interpreter.
func Load(ctx context.Context, path string) (*Module, error) {
	m := &Module{path: path}
	session, d, err := m.startSession(ctx)
	if err != nil {
		return nil, err
	}
	session.Close()
	m.ID, m.Stages, m.HasDriver = d.computeID(), d.Stages, d.HasDriver
	for _, stage := range m.Stages {
		for _, step := range stage.Steps {
			step.module, step.index = m, len(m.steps)
			m.steps = append(m.steps, step)
		}
	}
	return m, nil
}

func (m *Module) newSession(ctx context.Context, i *interpreter) *Session {
	return &Session{ctx: ctx, module: m, interpreter: i, stopWatch: context.AfterFunc(ctx, i.kill)}
}

// startSession starts an interpreter, and imports the app.
func (m *Module) startSession(ctx context.Context) (_ *Session, d description, _ error) {
	i, err := startInterpreter()
	if err != nil {
		return nil, d, err
	}
	session, request := m.newSession(ctx, i), NewRequest("load_app", 1)
	request.AddString(m.path)
	err = session.Call(request, NewResultHandler(&d))
	if err == nil && m.ID != "" && d.computeID() != m.ID {
		err = &apptask.Error{Err: ErrModuleChanged}
		session.err = err
	}
	if err != nil {
		session.Close()
		return nil, d, err
	}
	return session, d, nil
}

// OpenSession returns a session with an idle interpreter, or else with a new one. The
// interpreter is killed if ctx ends before the session does.
func (m *Module) OpenSession(ctx context.Context) (*Session, error) {
	m.mu.Lock()
	if last := len(m.idle) - 1; last >= 0 {
		defer m.mu.Unlock()
		i := m.idle[last]
		m.idle = m.idle[:last]
		return m.newSession(ctx, i), nil
	}
	m.mu.Unlock()
	session, _, err := m.startSession(ctx)
	if err != nil {
		return nil, fmt.Errorf("loading %s: %w", m.path, err)
	}
	return session, nil
}

func (m *Module) addIdleInterpreter(i *interpreter) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.isClosed {
		i.close()
	} else {
		m.idle = append(m.idle, i)
	}
}

// Close ends the interpreters, each as soon as it is idle.
func (m *Module) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, i := range m.idle {
		i.close()
	}
	m.idle, m.isClosed = nil, true
}

// GetModule returns the app that s is part of.
func (s *Step) GetModule() *Module { return s.module }

// GetSuccessor returns the step whose index is that of s plus distance.
func (s *Step) GetSuccessor(distance int) *Step { return s.module.steps[s.index+distance] }

// GetIndex returns the index of s among the steps of all stages.
func (s *Step) GetIndex() int { return s.index }
