package worker

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strconv"
	"strings"
)

// A CPU profile of runtime/pprof is a gzip file with profileHeader. Its content is
// a protocol buffer whose string table has the entries profileSampleTypes.
const (
	profileHeader      = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x04\xff"
	profileSampleTypes = "\x32\x07samples\x32\x05count\x32\x03cpu\x32\x0bnanoseconds"
	maxProfileBytes    = 64 << 20 // decompressed
)

// checkProfilePaths rejects path, which is FILE.N, if any FILE.M is not a profile.
// Thus every worker fails before it joins the job, whichever number is in use.
func checkProfilePaths(path string) error {
	directory, name := filepath.Split(path) // not cleaned, unlike filepath.Dir
	prefix := strings.TrimRight(name, "0123456789")
	entries, err := os.ReadDir(directory + ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		suffix, hasPrefix := strings.CutPrefix(entry.Name(), prefix)
		if number, _ := strconv.Atoi(suffix); !hasPrefix || number < 1 || suffix != strconv.Itoa(number) {
			continue
		}
		if otherPath := directory + entry.Name(); !isReplaceableProfile(otherPath) {
			return fmt.Errorf("%s exists and is not a profile: move it, or give -cpuprofile another name", otherPath)
		}
	}
	return nil
}

// isReplaceableProfile reports whether path is a CPU profile. That of a worker that
// is still running, or was killed, is empty or truncated.
func isReplaceableProfile(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	header, err := io.ReadAll(io.LimitReader(file, int64(len(profileHeader))))
	if string(header) != profileHeader {
		return err == nil && len(header) == 0
	}
	reader, err := gzip.NewReader(io.MultiReader(bytes.NewReader(header), file))
	if err != nil {
		return false
	}
	content, err := io.ReadAll(io.LimitReader(reader, maxProfileBytes))
	return errors.Is(err, io.ErrUnexpectedEOF) || bytes.Contains(content, []byte(profileSampleTypes))
}

// startProfile writes a CPU profile to path, which is complete once stop returns.
func startProfile(path string) (stop func() error, _ error) {
	if err := checkProfilePaths(path); err != nil {
		return nil, fmt.Errorf("starting the CPU profile: %w", err)
	}
	f, err := os.Create(path)
	if err != nil {
		return nil, fmt.Errorf("starting the CPU profile: %w", err)
	}
	if err := pprof.StartCPUProfile(f); err != nil {
		f.Close()
		return nil, fmt.Errorf("starting the CPU profile: %w", err)
	}
	return func() error {
		pprof.StopCPUProfile()
		return f.Close()
	}, nil
}
