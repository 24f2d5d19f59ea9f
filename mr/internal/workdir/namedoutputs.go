package workdir

// The pack of a task's named outputs is committed as new/pack-STAGE-N. Publication divides the
// packs into new/named/.part-N, and gives each part its name, new/named/DIRECTORY/mr-out-N.

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"mapreduce/mr/internal/digest"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/parallel"
)

// namedDirectory, in the staging directory, holds the files of named outputs.
const namedDirectory = "named"

// syncConcurrency is the number of directories that are synced at a time.
const syncConcurrency = 16

// GetTempPackPath returns the path in the attempt directory dir for its named outputs.
func GetTempPackPath(dir string) string { return filepath.Join(dir, "named-outputs-tmp") }

func (d *localDirectory) getPackPath(id TaskID) string {
	stage := digest.HashWrites(func(w io.Writer) { io.WriteString(w, id.Phase) }).FormatShort()
	return d.getStagingPath(fmt.Sprintf("pack-%s-%d", stage, id.Task))
}

func (d *localDirectory) getPartPath(partID int) string {
	return d.getWorkPath(manifest.StagingDirectory, namedDirectory, fmt.Sprint(".part-", partID))
}

// CommitPack makes the attempt's pack that of the task id.
func (d *localDirectory) CommitPack(attempt string, id TaskID, sum kvfile.Sum) error {
	return d.renameVerified(GetTempPackPath(d.getWorkPath(attempt)), d.getPackPath(id), sum)
}

// VerifyPack returns [kvfile.ErrCorrupt] if the pack of the task id does not match sum.
func (d *localDirectory) VerifyPack(id TaskID, sum kvfile.Sum) error {
	return sum.Verify(d.getPackPath(id))
}

// OpenPack opens the pack of the task id for reading.
func (d *localDirectory) OpenPack(id TaskID) (io.ReadCloser, error) {
	return os.Open(d.getPackPath(id))
}

// ClearParts removes the parts and named files that an earlier run has staged. It precedes the
// next methods.
func (d *localDirectory) ClearParts() error {
	path := d.getWorkPath(manifest.StagingDirectory, namedDirectory)
	if err := d.disk.Remove(path); err != nil {
		return d.classifyError(err)
	}
	return d.classifyError(d.ensureDirectory(path))
}

// AppendToPart appends data to a part, which it creates if necessary.
func (d *localDirectory) AppendToPart(partID int, data []byte) error {
	file, err := d.disk.OpenForAppend(d.getPartPath(partID))
	if errors.Is(err, fs.ErrNotExist) {
		file, err = d.disk.Create(d.getPartPath(partID))
	}
	if err == nil {
		_, err = file.Write(data)
		err = errors.Join(err, file.Close())
	}
	return d.classifyError(err)
}

// CreateOutputDirectory creates the staged directory of a named output.
func (d *localDirectory) CreateOutputDirectory(name string) error {
	path := d.getWorkPath(manifest.StagingDirectory, namedDirectory, name)
	if pathExists(path) {
		return fmt.Errorf("the named output %q and another differ only in case or normalization, which the file system of %s ignores", name, d.outputDirectory)
	}
	return d.classifyError(d.ensureDirectory(path))
}

// NamePart syncs a part, and makes it the staged file name.
func (d *localDirectory) NamePart(partID int, name string, sum kvfile.Sum) error {
	if err := d.disk.Sync(d.getPartPath(partID)); err != nil {
		return d.classifyError(err)
	}
	return d.renameVerified(d.getPartPath(partID), d.getStagingPath(name), sum)
}

// MovePart writes a part to w, and removes it.
func (d *localDirectory) MovePart(w io.Writer, partID int) error {
	if err := copyFile(w, d.getPartPath(partID)); err != nil {
		return err
	}
	return d.classifyError(d.disk.Remove(d.getPartPath(partID)))
}

// ensureOutputDirectory creates in parent the directory of the file name, if that is a named file.
func (d *localDirectory) ensureOutputDirectory(parent, name string) error {
	if directory := manifest.GetOutputDirectoryName(name); directory != "" {
		return d.classifyError(d.ensureDirectory(filepath.Join(parent, directory)))
	}
	return nil
}

// syncOutputDirectories syncs those directories of the named files among names that exist in parent.
func (d *localDirectory) syncOutputDirectories(parent string, names []string) error {
	directories := manifest.ListOutputDirectories(names)
	return parallel.ForEach(len(directories), syncConcurrency, func(index int) error {
		if err := d.disk.Sync(filepath.Join(parent, directories[index])); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

// syncWithOutputDirectories is syncOutputDirectories, and syncs parent too.
func (d *localDirectory) syncWithOutputDirectories(parent string, names []string) error {
	if err := d.syncOutputDirectories(parent, names); err != nil {
		return err
	}
	return d.disk.Sync(parent)
}

func (p *publication) listFileNames() (names []string) {
	for _, f := range p.files {
		names = append(names, f.Name)
	}
	return names
}
