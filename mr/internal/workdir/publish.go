package workdir

// Results are many files, so they cannot be replaced atomically. Publication first
// journals its intent, with the checksum of each file, after which any later run can
// finish it:
//
//	OUT/_SUCCESS  -> old/     first, so that no reader accepts the intermediate states
//	OUT/mr-out-*  -> old/     all of them, so that old and new never mix
//	new/mr-out-*  -> OUT/
//	new/_SUCCESS  -> OUT/     last
//
// The files of named outputs move with mr-out-*. If a step fails, those before it are undone
// in the opposite order.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/parallel"
)

// PublishResults replaces any earlier results with those that summary lists. Unless skipped is
// empty, it becomes the content of _SKIPPED.
func (d *localDirectory) PublishResults(summary *manifest.Summary, skipped []byte) (err error) {
	defer func() { err = d.classifyError(err) }()
	if err := manifest.CheckMarkers(d.outputDirectory); err != nil {
		return err
	}
	if err := manifest.CheckNamedFiles(d.outputDirectory, summary.NamedFiles); err != nil {
		return err
	}
	var files []fileRecord
	for _, f := range slices.Concat(summary.Files, summary.NamedFiles) {
		files = append(files, fileRecord{f.Name, f.Bytes, f.CRC32C})
	}
	if err := d.verifyResultsAfterTakeover(files); err != nil {
		return err
	}
	success, err := manifest.Encode(summary)
	if err != nil {
		return err
	}
	addMarker := func(name string, content []byte) error {
		var sum kvfile.Sum
		sum.Write(content)
		files = append(files, fileRecord{Name: name, Bytes: sum.Bytes, CRC32C: sum.CRC})
		return d.writeNewFile(d.getStagingPath(name), content)
	}
	if len(skipped) > 0 {
		if err := addMarker(manifest.SkippedFile, skipped); err != nil {
			return err
		}
	}
	if err := addMarker(manifest.SuccessFile, success); err != nil {
		return err
	}
	if err := d.log.append(record{Publish: files}); err != nil {
		return err
	}
	p := &publication{d, files, map[string]bool{}}
	return p.completeSteps()
}

// verifyResultsAfterTakeover checks the checksums of files if an earlier run may be
// live, since a network file system can hide the revocation of its token from it
// for a while. Otherwise the results are not read again.
func (d *localDirectory) verifyResultsAfterTakeover(files []fileRecord) error {
	if !d.revokedToken {
		return nil
	}
	for _, file := range files {
		if err := getChecksum(file).Verify(d.getStagingPath(file.Name)); err != nil {
			return err
		}
	}
	return nil
}

// finishPublication completes an interrupted publication, or rolls it back if one of its
// files is missing or corrupt.
func (d *localDirectory) finishPublication(h *History) error {
	if h.intent == nil {
		return nil
	}
	p := &publication{d, h.intent, map[string]bool{}}
	isIntact := true
	for _, f := range p.files {
		err := getChecksum(f).Verify(d.getStagingPath(f.Name))
		if errors.Is(err, kvfile.ErrCorrupt) && !pathExists(d.getStagingPath(f.Name)) {
			err = getChecksum(f).Verify(filepath.Join(d.outputDirectory, f.Name))
			p.isInstalled[f.Name] = err == nil
		}
		if err != nil && !errors.Is(err, kvfile.ErrCorrupt) {
			return err
		}
		isIntact = isIntact && err == nil
	}
	switch {
	case isIntact:
		h.Published = true
		return p.completeSteps()
	case !pathExists(d.getStagingPath(manifest.SuccessFile)):
		h.EndReason = "its results have been changed or removed"
		return nil
	}
	if err := p.checkMarkers(); err != nil {
		return err
	}
	return p.rollBack()
}

// A publication is a journaled intent and its progress.
type publication struct {
	*localDirectory
	files       []fileRecord    // _SUCCESS is last
	isInstalled map[string]bool // those now in the output directory
}

// syncIntent makes the intent, and the files that no worker has synced, durable. Recovery
// calls it too, since a coordinator may have crashed just before it. The syncs can be
// concurrent because recovery verifies every file of the intent. For the same reason the staged
// directories of named outputs, which may be thousands, are not synced.
func (p *publication) syncIntent() error {
	if p.isInstalled[manifest.SuccessFile] {
		return nil
	}
	syncs := []func() error{p.log.sync, func() error { return p.disk.Sync(p.getWorkPath(manifest.StagingDirectory)) }}
	for _, f := range p.files {
		if !manifest.IsResultName(filepath.Base(f.Name)) && !p.isInstalled[f.Name] {
			syncs = append(syncs, func() error { return p.disk.Sync(p.getStagingPath(f.Name)) })
		}
	}
	// A sync that ForEach skips after an error is not needed: the publication stops.
	return parallel.ForEach(len(syncs), len(syncs), func(index int) error { return syncs[index]() })
}

func (p *publication) completeSteps() error {
	if err := p.syncIntent(); err != nil {
		return err
	}
	// From here on, any new owner finds the intent and finishes this same publication.
	if err := p.checkOwnership(); err != nil {
		return err
	}
	if err := p.checkMarkers(); err != nil {
		return err
	}
	err := p.backUpOldResults()
	if err == nil {
		err = p.installNewResults()
	}
	if err == nil {
		return nil
	}
	if undoErr := p.rollBack(); undoErr != nil {
		return fmt.Errorf("%w; any earlier results that are missing are in %s until the next run here finishes the publication", err, p.getWorkPath(backupDirectory))
	}
	return err
}

func (p *publication) backUpOldResults() error {
	if p.isInstalled[manifest.SuccessFile] {
		return nil // any other result file was added after the publication
	}
	summary, err := p.readOldSummary()
	if err != nil {
		return err
	}
	names, err := manifest.ListPublishedFiles(p.outputDirectory, summary)
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return p.isInstalled[name] })
	if len(names) == 0 {
		return nil
	}
	if err := p.ensureDirectory(p.getWorkPath(backupDirectory)); err != nil {
		return err
	}
	for _, name := range slices.Backward(names) {
		if err := p.moveFile(name, p.outputDirectory, p.getWorkPath(backupDirectory)); err != nil {
			return err
		}
		if name == manifest.SuccessFile {
			if err := p.disk.Sync(p.outputDirectory); err != nil {
				return err
			}
		}
	}
	manifest.RemoveEmptyDirectories(p.outputDirectory, names)
	return p.syncOutputDirectories(p.outputDirectory, names)
}

func (p *publication) installNewResults() error {
	for _, f := range p.files {
		if p.isInstalled[f.Name] {
			continue
		}
		if f.Name == manifest.SuccessFile {
			if err := p.syncWithOutputDirectories(p.outputDirectory, p.listFileNames()); err != nil {
				return err
			}
		}
		destination := filepath.Join(p.outputDirectory, f.Name)
		if manifest.IsResultName(filepath.Base(f.Name)) && !manifest.IsReservedName(f.Name) && pathExists(destination) {
			return manifest.NewUnlistedFileError(destination)
		}
		if err := p.ensureOutputDirectory(p.outputDirectory, f.Name); err != nil {
			return err
		}
		if err := p.renameVerified(p.getStagingPath(f.Name), destination, getChecksum(f)); err != nil {
			return err
		}
		p.isInstalled[f.Name] = true
	}
	return p.disk.Sync(p.outputDirectory)
}

// rollBack restores the earlier results. It leaves the intent in the journal:
// finishPublication can complete the publication from every intermediate state.
func (p *publication) rollBack() error {
	if err := p.ensureDirectory(p.getWorkPath(manifest.StagingDirectory)); err != nil {
		return err
	}
	for _, f := range slices.Backward(p.files) {
		if p.isInstalled[f.Name] {
			stagingDirectory := p.getWorkPath(manifest.StagingDirectory)
			if manifest.GetOutputDirectoryName(f.Name) != "" {
				stagingDirectory = p.getStagingPath(namedDirectory)
				if err := p.ensureDirectory(stagingDirectory); err != nil {
					return err
				}
			}
			if err := p.moveFile(f.Name, p.outputDirectory, stagingDirectory); err != nil {
				return err
			}
		}
	}
	manifest.RemoveEmptyDirectories(p.outputDirectory, p.listFileNames())
	summary, err := manifest.ReadOwnSummary(p.getWorkPath(backupDirectory))
	if err != nil {
		return err
	}
	names, err := manifest.ListPublishedFiles(p.getWorkPath(backupDirectory), summary)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, name := range names {
		if err := p.moveFile(name, p.getWorkPath(backupDirectory), p.outputDirectory); err != nil {
			return err
		}
	}
	return err
}

// moveFile moves the file name, if it exists, from one directory to another.
func (d *localDirectory) moveFile(name, from, to string) error {
	if err := d.ensureOutputDirectory(to, name); err != nil {
		return err
	}
	return d.renameIfExists(filepath.Join(from, name), filepath.Join(to, name))
}

// renameIfExists succeeds if from is gone, as it is when NFS repeats a rename.
func (d *localDirectory) renameIfExists(from, to string) error {
	if err := d.classifyError(d.disk.Rename(from, to)); err != nil && (!errors.Is(err, fs.ErrNotExist) || pathExists(from)) {
		return err
	}
	return nil
}

func pathExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func getChecksum(f fileRecord) kvfile.Sum { return kvfile.Sum{Bytes: f.Bytes, CRC: f.CRC32C} }

// createNewFile creates path as a new inode, which no earlier run can have open.
func (d *localDirectory) createNewFile(path string) (*disk.File, error) {
	if err := d.disk.Remove(path); err != nil {
		return nil, err
	}
	return d.disk.Create(path)
}

func (d *localDirectory) writeNewFile(path string, content []byte) error {
	f, err := d.createNewFile(path)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Close())
}
