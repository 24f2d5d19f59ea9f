package workdir

// An intent replaces the results in object storage, and any run can repeat it:
//
//  1. The old _SUCCESS is removed, and then all old files.
//  2. The intent is rewritten without those removals, so that no run repeats them on new files.
//  3. The new files are copied to their names, and then _SUCCESS.
//
// The sources of the copies are their fence. A run that takes over removes those of earlier runs
// before it publishes anything of its own, so a stale run can no longer write a result.
//
// A removal has no fence, and a stale one may hit a file of the successor. So the stale run calls
// revokeIncompleteSuccess after its removals, and every run does after it writes _SUCCESS. In
// either order of the removal and that write, one of them sees both.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/parallel"
	"mapreduce/mr/internal/rclone"
)

// An intentRecord is the stored description of a remote publication.
type intentRecord struct {
	ReplacedJob   string       `json:"replaced_job"`   // of the _SUCCESS to remove; empty if there is none
	ObsoleteNames []string     `json:"obsolete_names"` // the other files to remove
	Copies        []copyRecord `json:"copies"`         // _SUCCESS is last
}

type copyRecord struct {
	SourceKey string `json:"source_key"` // in the work directory
	Name      string `json:"name"`
	Size      int64  `json:"size"`
}

// ErrResultRemoved means that a file disappeared from the results while they were published.
var ErrResultRemoved = errors.New("was removed during the publication: run the job again")

// finishPublication carries out the intent at intentKey, unless it is superseded or lacks a
// source. It then removes the intent and its sources.
func (d *remoteDestination) finishPublication(intentKey string) error {
	ctx := context.Background()
	content, err := rclone.ReadFile(ctx, d.lease.getURL(intentKey))
	if err != nil {
		return err
	}
	var intent intentRecord
	if err := json.Unmarshal(content, &intent); err != nil {
		return fmt.Errorf("decoding %s: %w", d.lease.getURL(intentKey), err)
	}
	summary, err := manifest.ReadOwnSummary(d.url)
	if err != nil {
		return err
	}
	isPending := len(intent.Copies) > 0 && (summary == nil || summary.Job == intent.ReplacedJob)
	isSource := map[string]bool{}
	for _, c := range intent.Copies {
		_, exists := d.lease.initialSizes[c.SourceKey]
		if isSource[c.SourceKey], isPending = true, isPending && exists; c.Size >= rclone.MultipartSize {
			rclone.AbortUploads(ctx, d.url+"/"+c.Name) // of an interrupted copy; the results do not depend on it
		}
	}
	if isPending {
		if err := d.applyIntent(intentKey, intent); err != nil {
			return err
		}
	}
	if err := d.lease.removeInitialObjects(func(key string) bool { return isSource[key] }); err != nil {
		return err
	}
	return d.lease.removeInitialObjects(func(key string) bool { return key == intentKey })
}

// storeIntent checks the ownership after the write, so that any later owner finds the intent.
func (d *remoteDestination) storeIntent(intentKey string, intent intentRecord) error {
	content, err := json.Marshal(intent)
	if err == nil {
		err = rclone.WriteFile(context.Background(), d.lease.getURL(intentKey), content)
	}
	if err != nil {
		return err
	}
	return d.lease.checkOwnership()
}

// applyIntent carries out intent, which is stored at intentKey, from any intermediate state.
func (d *remoteDestination) applyIntent(intentKey string, intent intentRecord) error {
	if intent.ReplacedJob != "" || len(intent.ObsoleteNames) > 0 {
		if err := d.removeOldResults(intent); err != nil {
			return err
		}
		if err := d.storeIntent(intentKey, intentRecord{Copies: intent.Copies}); err != nil {
			return err
		}
	}
	last := len(intent.Copies) - 1
	for _, copies := range [][]copyRecord{intent.Copies[:last], intent.Copies[last:]} {
		err := parallel.ForEach(len(copies), rclone.Concurrency, func(index int) error {
			c := copies[index]
			return rclone.CopyWithinRemote(context.Background(), d.lease.getURL(c.SourceKey), d.url+"/"+c.Name, c.Size)
		})
		if err != nil {
			return err
		}
	}
	var names []string
	for _, c := range intent.Copies {
		names = append(names, c.Name)
	}
	return d.revokeIncompleteSuccess(names)
}

// removeOldResults returns nil only if this run has owned the directory throughout.
func (d *remoteDestination) removeOldResults(intent intentRecord) (err error) {
	removeFile := func(name string) error {
		return rclone.RemoveIf(context.Background(), d.url+"/"+name, &rclone.Precondition{Check: d.lease.checkOwnership, Validity: d.lease.timeout})
	}
	if intent.ReplacedJob != "" {
		err = removeFile(manifest.SuccessFile)
	}
	if err == nil {
		err = parallel.ForEach(len(intent.ObsoleteNames), rclone.Concurrency, func(index int) error { return removeFile(intent.ObsoleteNames[index]) })
	}
	ownershipErr := d.lease.checkOwnership()
	if ownershipErr == nil {
		return err
	}
	summary, err := manifest.ReadOwnSummary(d.url)
	if summary != nil {
		err = d.revokeIncompleteSuccess(listResultNames(summary, summary.Skipped > 0))
	}
	return errors.Join(ownershipErr, err)
}

// revokeIncompleteSuccess removes _SUCCESS, and returns [ErrResultRemoved], unless all names exist.
func (d *remoteDestination) revokeIncompleteSuccess(names []string) error {
	namesByDirectory := map[string][]string{}
	for _, name := range names {
		directory, baseName := path.Split(name)
		namesByDirectory[directory] = append(namesByDirectory[directory], baseName)
	}
	directories := slices.Sorted(maps.Keys(namesByDirectory))
	err := parallel.ForEach(len(directories), rclone.Concurrency, func(index int) error {
		directoryURL := d.url + "/" + directories[index]
		entries, err := rclone.List(context.Background(), directoryURL, false)
		exists := make(map[string]bool, len(entries))
		for _, entry := range entries {
			exists[entry.Path] = true
		}
		for _, name := range namesByDirectory[directories[index]] {
			if err == nil && !exists[name] {
				err = fmt.Errorf("%s%s %w", directoryURL, name, ErrResultRemoved)
			}
		}
		return err
	})
	if errors.Is(err, ErrResultRemoved) {
		return errors.Join(err, rclone.Remove(context.Background(), d.url+"/"+manifest.SuccessFile))
	}
	return err
}

// listResultNames returns the names of all files of summary, with _SUCCESS last.
func listResultNames(summary *manifest.Summary, hasSkippedFile bool) []string {
	names := manifest.ListFileNames(slices.Concat(summary.Files, summary.NamedFiles))
	if hasSkippedFile {
		names = append(names, manifest.SkippedFile)
	}
	return append(names, manifest.SuccessFile)
}
