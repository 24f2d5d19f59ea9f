package live

import (
	"errors"
	"time"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/transport"
)

// DefaultMemory is the default of [Config].Memory, in bytes.
const DefaultMemory = 256 << 20

// peerTimeout is how long a client waits for a server to listen, and how long a server
// waits for a client that blocks a transfer.
const peerTimeout = 10 * time.Second

// An Address is where a server listens and its clients connect.
type Address struct {
	// Addr is a socket path or host:port. The default is a socket private to the
	// user and the current directory.
	Addr    string
	KeyFile string // the shared secret for host:port
}

// Validate returns an error if a.Addr or a.KeyFile is invalid. It does not use the
// network.
func (a Address) Validate() error {
	_, err := a.getEndpoint()
	return err
}

func (a Address) getEndpoint() (e transport.Endpoint, err error) {
	if e = transport.Endpoint(a); e.Addr == "" {
		if e.Addr, err = transport.GetDefaultAddr("live"); err != nil {
			return e, err
		}
	}
	return e, e.Validate()
}

// A Config configures a [Server]. All fields are optional.
type Config struct {
	Address
	Name   string            // of the app, for messages
	Params map[string]string // for [app.Task.Param]
	Files  []string          // side inputs, for [app.Task.ReadFile]

	// State is the directory that stores all acknowledged batches. It is bound to the app's
	// ID, parameters and side inputs, unless Adopt binds it to new ones.
	State string
	Adopt bool
	// Salvage continues a corrupt State from its intact records, and keeps a copy of
	// the corrupt journal. Without it, such a state gives a [*CorruptionError].
	Salvage bool

	// Mappers and Reducers are goroutine counts, by default GOMAXPROCS. They call the app's
	// functions concurrently.
	Mappers, Reducers int
	// Memory is the maximum size of the aggregate, in bytes.
	Memory int64

	// Log, if set, gets each message for the user, without a line end.
	Log func(message string)

	disk            disk.Disk
	compactionSlack int64 // overrides defaultCompactionSlack if not 0
}

var (
	errNotRecordForm = errors.New("the app is not in record form or typed form, or its Map takes whole files: " +
		"a live aggregation needs a Map of lines or rows, with Combine or CombineBytes")
	errPythonApp  = errors.New("a live aggregation needs a Go app: run a Python app as a batch job, with mrrun")
	errHasStages  = errors.New("the app has stages, but a live aggregation is one Map and one combiner: run it as a batch job")
	errNoCombiner = errors.New("the app has no combiner, so its values would accumulate without bound: " +
		"give it Combine or CombineBytes, or run it as a batch job")
)

// CheckApp returns an error if a is not a typed or record-form app with a combiner.
func CheckApp(a *app.App) error {
	switch err := a.Validate(); {
	case err != nil:
		return err
	case len(a.Stages) > 0:
		return errHasStages
	case a.GetPythonModule() != nil:
		return errPythonApp
	case !program.GetTraits(a).Splittable:
		return errNotRecordForm
	case !program.GetTraits(a).HasCombineFunc:
		return errNoCombiner
	}
	return program.CheckTypes(a)
}
