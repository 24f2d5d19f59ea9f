//go:build race

package biased

const raceEnabled = true
