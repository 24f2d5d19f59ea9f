package workdir

// The lock does not prove ownership: the directory can be removed or renamed with
// the lock file in it, and flock is local to a host on some file systems. So each
// run has a fencing token, the directory RUN-owner:
//
//   - Every change that a run makes names a path in the work directory, and
//     resolves that path through the token (see [disk.Disk.WithFence]). This includes
//     the renames into and out of the output directory.
//   - A run creates its token, and then revokes all others, before it reads or
//     changes anything else. Of two runs, at least one sees the token of the other.
//   - An open file outlives the token, so a run never writes to an inode that an
//     earlier run may have open: it replaces the journal with a copy.
//   - A recursive removal outlives the token too, so a directory is first renamed
//     to a name that no other run uses.
//
// To the new owner, a run whose token is revoked is thus a run that has crashed.

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"mapreduce/mr/internal/disk"
)

const tokenSuffix = "-owner"

// ErrOwnershipLost means that the work directory no longer belongs to this run.
var ErrOwnershipLost = errors.New("this job no longer owns the output directory")

// createToken creates the token of this run, and fences all later changes with it.
// Nothing else creates that directory, so a revocation is final.
func (d *localDirectory) createToken() error {
	if err := d.ensureDirectory(d.getTokenPath()); err != nil {
		return err
	}
	d.disk = d.disk.WithFence(d.getTokenPath())
	return nil
}

// revokeOtherRuns ends the access of all other runs to the work directory.
func (d *localDirectory) revokeOtherRuns() error {
	entries, err := os.ReadDir(d.workDirectory)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, tokenSuffix) && name != d.getTokenName() {
			d.revokedToken = true
			if err := d.removeDirectory(name); err != nil {
				return err
			}
		}
	}
	return d.replaceJournalInode()
}

// removeToken ends the ownership of this run. If it fails, the next Open revokes the token.
func (d *localDirectory) removeToken() { d.disk.Remove(d.getTokenPath()) }

func (d *localDirectory) getTokenName() string { return d.runID + tokenSuffix }
func (d *localDirectory) getTokenPath() string { return d.getWorkPath(d.getTokenName()) }

// replaceJournalInode replaces any journal with a durable copy of it.
func (d *localDirectory) replaceJournalInode() error {
	source, err := os.Open(d.getWorkPath(journalName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer source.Close()
	copyPath := d.getWorkPath(d.getTokenName(), journalName+"-copy")
	destination, err := d.disk.Create(copyPath)
	if err != nil {
		return err
	}
	if _, err = io.Copy(destination, source); err == nil {
		err = destination.Sync()
	}
	if err := errors.Join(err, destination.Close()); err != nil {
		return err
	}
	if err := d.renameIfExists(copyPath, d.getWorkPath(journalName)); err != nil {
		return err
	}
	return d.disk.Sync(d.workDirectory)
}

// removeDirectory frees name in the work directory. Content that cannot be removed,
// such as a file that is open on NFS, is left under another name for the next Open.
func (d *localDirectory) removeDirectory(name string) error {
	uniquePath := d.getWorkPath(fmt.Sprintf("%s-removed%d%s", d.runID, d.removalCount.Add(1), discardedSuffix))
	if err := d.renameIfExists(d.getWorkPath(name), uniquePath); err != nil {
		return err
	}
	d.disk.Remove(uniquePath)
	return nil
}

// checkOwnership returns [ErrOwnershipLost] if the token of this run is gone.
func (d *localDirectory) checkOwnership() error {
	disk.Revalidate(d.getTokenPath())
	_, err := os.Lstat(d.getTokenPath())
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ESTALE) {
		return fmt.Errorf("%w %s: it was removed or renamed, or another job has started in it", ErrOwnershipLost, d.outputDirectory)
	}
	return err
}

// classifyError returns [ErrOwnershipLost] instead of an error that follows the
// loss of ownership.
func (d *localDirectory) classifyError(err error) error {
	if err == nil {
		return nil
	}
	if ownershipErr := d.checkOwnership(); errors.Is(ownershipErr, ErrOwnershipLost) {
		return ownershipErr
	}
	return err
}
