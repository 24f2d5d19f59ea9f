// Package fingerprint identifies an app by all that determines its results besides
// the input: its code, parameters and side inputs.
//
// Journals, cache keys and mrlive's state contain these digests, so a change to the
// text that is hashed invalidates what users have stored.
package fingerprint

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"mapreduce/mr/internal/digest"
)

// A Fingerprint has a digest of each part of an app. Cache keys depend on the order
// of its fields.
type Fingerprint struct {
	Code, Params, Files string
}

// A SideInput is a file that the app reads, with a digest of its content.
type SideInput struct{ Path, Digest string }

// New returns the fingerprint of an app, given the results of [DigestCode] and
// [FormatSideInputs].
func New(codeDigest string, params map[string]string, sideInputs []string) Fingerprint {
	return Fingerprint{codeDigest, digest.Sprintf("%q", params), digest.Sprintf("%q", sideInputs)}
}

// DigestCode returns the digest of an app with the given ID and commands.
func DigestCode(id, mapper, combiner, reducer string) string {
	return digest.Sprintf("%q %q %q %q", id, mapper, combiner, reducer)
}

// DigestExecutable returns the digest of the running program, which identifies an
// app that has no ID.
func DigestExecutable() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("identifying this program: %w", err)
	}
	sum, err := digest.HashFile(path)
	return sum.FormatShort(), err
}

// FormatSideInputs returns the base name, separator and digest of each file, sorted.
// Neither the directories nor the order of files affect a fingerprint.
func FormatSideInputs(files []SideInput, separator string) []string {
	var entries []string
	for _, file := range files {
		entries = append(entries, filepath.Base(file.Path)+separator+file.Digest)
	}
	slices.Sort(entries)
	return entries
}

// A Difference names, for messages, the part in which two fingerprints differ.
type Difference string

// The results of [Compare].
const (
	Equal            Difference = ""
	CodeDiffers      Difference = "another app, or another version of it"
	ParamsDiffer     Difference = "other parameters"
	SideInputsDiffer Difference = "other side inputs"
)

// Compare returns the first part in which a and b differ.
func Compare(a, b Fingerprint) Difference {
	switch {
	case a.Code != b.Code:
		return CodeDiffers
	case a.Params != b.Params:
		return ParamsDiffer
	case a.Files != b.Files:
		return SideInputsDiffer
	}
	return Equal
}
