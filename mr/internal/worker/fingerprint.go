package worker

import (
	"fmt"

	"mapreduce/mr/internal/fingerprint"
)

// computeFingerprint identifies the app with its parameters and side inputs. Journals and
// cache keys contain the result, so it must not change between releases.
func (w *Worker) computeFingerprint(params map[string]string, sideInputs watchedFiles) fingerprint.Fingerprint {
	var files []fingerprint.SideInput
	for _, file := range sideInputs {
		files = append(files, fingerprint.SideInput{Path: file.path, Digest: file.digest})
	}
	return fingerprint.New(w.digestCode(w.config.App.Reducer), params, fingerprint.FormatSideInputs(files, ""))
}

// digestCode returns the digest of the app, with reducer as its reducer command.
func (w *Worker) digestCode(reducer string) string {
	a := w.config.App
	id := a.ID + w.config.ExecutableDigest
	if a.Decoder != "" || a.Format != "" {
		id += fmt.Sprintf(" %q %q", a.Decoder, a.Format)
	}
	if a.Mapper != "" && a.SortValues {
		id += " sort-values"
	}
	if a.Hadoop != nil {
		options := *a.Hadoop
		options.TaskDirectory, options.ShippedDirectory = "", ""
		id += fmt.Sprintf(" %#v", options)
	}
	return fingerprint.DigestCode(id, a.Mapper, a.Combiner, reducer)
}
