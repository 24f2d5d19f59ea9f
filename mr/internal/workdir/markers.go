package workdir

import (
	"cmp"
	"slices"

	"mapreduce/mr/internal/manifest"
)

// CheckNoResults returns [manifest.ErrResultsExist] if the output directory holds result files.
func (d *localDirectory) CheckNoResults() error {
	summary, _ := manifest.ReadOwnSummary(d.outputDirectory) // Open and PublishResults reject a foreign one
	names, err := manifest.ListPublishedFiles(d.outputDirectory, summary)
	if err := d.checkOwnership(); err != nil {
		return err // the names are those of another job
	}
	return cmp.Or(manifest.CheckNoResults(d.outputDirectory, names), err)
}

// checkMarkers is [manifest.CheckMarkers] for a publication at any step.
func (p *publication) checkMarkers() error {
	summary, err := p.readOldSummary()
	if err != nil || p.isInstalled[manifest.SkippedFile] {
		return err
	}
	return manifest.CheckSkipped(p.outputDirectory, summary)
}

// readOldSummary returns the _SUCCESS that describes the earlier files in the output
// directory, or nil. It may already be in old/.
func (p *publication) readOldSummary() (*manifest.Summary, error) {
	summary, err := manifest.ReadOwnSummary(p.outputDirectory)
	if err != nil || summary != nil {
		return summary, err
	}
	return manifest.ReadOwnSummary(p.getWorkPath(backupDirectory))
}

// removeOrphanedSuccess removes a _SUCCESS whose results the user has deleted. One that
// identifies a _SKIPPED as a job's stays until publication replaces both.
func (d *localDirectory) removeOrphanedSuccess() error {
	names, err := manifest.ListReplaceableFiles(d.outputDirectory)
	if err != nil || !slices.Equal(names, []string{manifest.SuccessFile}) {
		return err
	}
	// Unlike a removal, a rename is fenced. The caller removes the file from d.work.
	return d.moveFile(manifest.SuccessFile, d.outputDirectory, d.workDirectory)
}
