package workdir

// Results are published in object storage by copies within the service:
//
//  1. Every new file that is not yet in OUT/.mr-work is uploaded to new/RUN/, _SUCCESS included.
//  2. intent/RUN lists the copies. From here on, any later run finishes this publication.
//  3. The intent is applied, as remoteintent.go describes.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/parallel"
	"mapreduce/mr/internal/rclone"
)

const (
	stagingPrefix = manifest.StagingDirectory + "/"
	intentPrefix  = manifest.IntentDirectory + "/"
)

// A remoteDestination is an output directory in object storage.
type remoteDestination struct {
	url   string
	lease *lease // of the work directory in url

	listing      *manifest.RemoteListing // as of the start of this run
	extension    string                  // these two are from checkReplaceable
	mayOverwrite bool
}

// openRemoteDestination finishes any interrupted publication in url.
func openRemoteDestination(url string, l *lease) (_ destination, publishedJob string, _ error) {
	d := &remoteDestination{url: url, lease: l}
	for key := range l.initialSizes {
		if strings.HasPrefix(key, intentPrefix) {
			if err := d.finishPublication(key); err != nil {
				return nil, "", fmt.Errorf("finishing the publication of an earlier run: %w", err)
			}
		}
	}
	if err := l.removeInitialObjects(func(key string) bool { return strings.HasPrefix(key, stagingPrefix) }); err != nil {
		return nil, "", err
	}
	var err error
	if d.listing, err = manifest.ListRemote(context.Background(), url); err != nil {
		return nil, "", err
	}
	return d, getJobID(d.listing.Summary), nil
}

// checkReplaceable sends no request: publishFrom repeats the check with a new listing.
func (d *remoteDestination) checkReplaceable(extension string, mayOverwrite bool) error {
	d.extension, d.mayOverwrite = extension, mayOverwrite
	return d.checkListing(d.listing)
}

func (d *remoteDestination) checkListing(listing *manifest.RemoteListing) (err error) {
	if !d.mayOverwrite {
		err = manifest.CheckNoResults(d.url, listing.ListPublishedFiles())
	}
	return cmp.Or(err, listing.CheckExtension(d.extension))
}

func (d *remoteDestination) publishFrom(area workArea, summary *manifest.Summary, skipped []byte) error {
	ctx := context.Background()
	success, err := manifest.Encode(summary)
	if err != nil {
		return err
	}
	names := listResultNames(summary, len(skipped) > 0)
	markers := map[string][]byte{manifest.SkippedFile: skipped, manifest.SuccessFile: success}
	sizes := map[string]int64{manifest.SkippedFile: int64(len(skipped)), manifest.SuccessFile: int64(len(success))}
	for _, file := range slices.Concat(summary.Files, summary.NamedFiles) {
		sizes[file.Name] = file.Bytes
	}

	intent := intentRecord{Copies: make([]copyRecord, len(names))}
	intentKey := intentPrefix + d.lease.runID
	temporaryURLs := []string{d.lease.getURL(intentKey)}
	steps := []func() error{area.Sync, func() error { return d.listObsoleteFiles(&intent, summary) }}
	for index, name := range names {
		source := area.locateStagedFile(name)
		key, isStaged := strings.CutPrefix(source, d.lease.root+"/")
		if !isStaged {
			key = stagingPrefix + d.lease.runID + "/" + strconv.Itoa(index)
			temporaryURLs = append(temporaryURLs, d.lease.getURL(key))
			steps = append(steps, func() error {
				if content, isMarker := markers[name]; isMarker {
					return rclone.WriteFile(ctx, d.lease.getURL(key), content)
				}
				return rclone.Copy(ctx, source, d.lease.getURL(key))
			})
		}
		intent.Copies[index] = copyRecord{key, name, sizes[name]}
	}
	steps = append(steps, d.lease.checkOwnership)
	if err := parallel.ForEach(len(steps), rclone.Concurrency, func(index int) error { return steps[index]() }); err != nil {
		rclone.Remove(ctx, temporaryURLs...) // the next run removes what remains
		return err
	}
	if err = d.storeIntent(intentKey, intent); err == nil {
		err = d.applyIntent(intentKey, intent)
	}
	if err == nil {
		d.lease.removals.Go(func() { rclone.Remove(ctx, temporaryURLs...) })
	} else if !errors.Is(err, ErrOwnershipLost) && errors.Is(d.lease.checkOwnership(), ErrOwnershipLost) {
		return d.lease.getLossError()
	}
	return err
}

// listObsoleteFiles checks that the files of summary may replace the present ones, and describes
// those in intent.
func (d *remoteDestination) listObsoleteFiles(intent *intentRecord, summary *manifest.Summary) error {
	listing, err := manifest.ListRemote(context.Background(), d.url)
	if err != nil {
		return err
	}
	intent.ReplacedJob = getJobID(listing.Summary)
	intent.ObsoleteNames = slices.DeleteFunc(listing.ListPublishedFiles(), func(name string) bool { return name == manifest.SuccessFile })
	return cmp.Or(d.checkListing(listing), listing.CheckNewFiles(context.Background(), summary))
}

func (d *remoteDestination) unlock() { d.lease.release() }
