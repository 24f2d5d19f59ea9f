package taskresult

// A Decision is the calls that an app's driver makes after the completed ones, until it
// needs a counter that is not known yet, or returns.
type Decision struct {
	Calls   []DriverCall
	IsFinal bool // the driver has returned
}

// A DriverCall has one of Stage, DeletedDataset and Message.
type DriverCall struct {
	Stage          string            // to run
	Params         map[string]string // of Stage: those that the driver has set
	DeletedDataset string
	Message        string
}
