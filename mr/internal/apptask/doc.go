// Package apptask is the boundary between the engine and an app's Go functions: the
// Task that they receive, and the conversion of their errors and panics.
package apptask
