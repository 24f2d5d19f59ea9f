package workdir

// A bucket has no locks, so a run owns a remote work directory through two objects:
//
//   - runs/RUN/token is written once. The run owns the directory while it exists, and
//     another run takes over by removing it.
//   - runs/RUN/lease is rewritten while the run is alive.
//
// A run writes its token before it lists those of others, so of two runs at least one sees the
// other. It takes over only if the other's lease stays unchanged for that run's timeout; no
// clocks are compared. A run that was merely frozen is fenced as remoteintent.go describes.

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mapreduce/mr/internal/rclone"
)

const (
	runsPrefix = "runs/"
	tokenName  = "token"
	leaseName  = "lease"

	minLeaseTimeout    = time.Second
	renewalsPerTimeout = 5
)

// A lease is the lock of a remote work directory. Keys are relative to that directory.
type lease struct {
	root      string // the URL of the directory
	runID     string
	timeout   time.Duration
	startTime time.Time // of the token, by the clock of the service
	// initialSizes has the objects that earlier runs have left, by key.
	initialSizes map[string]int64

	isLost      atomic.Bool
	stopRenewal func() // returns when no renewal is in flight
	releaseOnce sync.Once
	removals    sync.WaitGroup // which end before the release
}

func newRunID() string { return strings.ToLower(rand.Text()[:10]) }

// acquireLease returns [ErrLocked] if another live run owns root.
func acquireLease(ctx context.Context, root string, options Options) (*lease, error) {
	l := &lease{root: root, runID: newRunID(), timeout: max(options.LeaseTimeout, minLeaseTimeout)}
	if err := rclone.WriteFile(ctx, l.getRunURL(l.runID, tokenName), []byte(l.timeout.String())); err != nil {
		return nil, err
	}
	stop := make(chan struct{})
	var renewal sync.WaitGroup
	renewal.Go(func() { l.renewUntilStopped(l.timeout/renewalsPerTimeout, stop) })
	l.stopRenewal = func() {
		close(stop)
		renewal.Wait()
	}
	if err := l.takeOver(ctx, options.Log); err != nil {
		l.release()
		return nil, err
	}
	return l, nil
}

func (l *lease) getURL(key string) string { return l.root + "/" + key }

func (l *lease) getRunURL(runID, name string) string {
	return l.getURL(runsPrefix + runID + "/" + name)
}

// parseRunID returns the RUN of a key runs/RUN/..., or "".
func parseRunID(key string) string {
	rest, isRunKey := strings.CutPrefix(key, runsPrefix)
	if runID, _, _ := strings.Cut(rest, "/"); isRunKey {
		return runID
	}
	return ""
}

func (l *lease) renewUntilStopped(interval time.Duration, stop <-chan struct{}) {
	for renewalCount := 0; !l.isLost.Load(); renewalCount++ {
		select {
		case <-stop:
			return
		case <-time.After(interval):
		}
		if l.checkOwnership() == nil { // after a failure, another run may take over
			rclone.WriteFile(context.Background(), l.getRunURL(l.runID, leaseName), []byte(strconv.Itoa(renewalCount)))
		}
	}
}

// takeOver revokes the tokens of the runs that preceded this one, and sets l.initialSizes.
func (l *lease) takeOver(ctx context.Context, log func(message string)) (err error) {
	if l.initialSizes, err = l.listObjects(ctx); err != nil {
		return err
	}
	isEarlierRun := map[string]bool{}
	for key := range l.initialSizes {
		if runID := parseRunID(key); runID != "" && runID != l.runID {
			isEarlierRun[runID] = true
		}
	}
	if len(isEarlierRun) == 0 {
		return nil
	}
	for runID := range isEarlierRun {
		if err := l.waitForExpiry(ctx, runID, log); err != nil {
			return err
		}
		if err := rclone.Remove(ctx, l.getRunURL(runID, tokenName)); err != nil {
			return err
		}
	}
	rclone.AbortUploads(ctx, l.root) // needs a permission that small jobs do not
	if l.initialSizes, err = l.listObjects(ctx); err != nil {
		return err
	}
	return l.removeInitialObjects(func(key string) bool { return isEarlierRun[parseRunID(key)] })
}

// waitForExpiry returns nil if another run has ended or does not renew its lease.
func (l *lease) waitForExpiry(ctx context.Context, runID string, log func(message string)) error {
	var firstLease string
	var deadline time.Time
	for {
		timeout, err := readTimeout(ctx, l.getRunURL(runID, tokenName))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		currentLease, err := rclone.ReadFile(ctx, l.getRunURL(runID, leaseName))
		switch {
		case err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, rclone.ErrChanged):
			return err
		case deadline.IsZero():
			firstLease, deadline = string(currentLease), time.Now().Add(timeout)
			log(fmt.Sprintf("%s is locked; waiting up to %v for the lock to expire", l.root, timeout))
		case string(currentLease) != firstLease && len(currentLease) > 0:
			return newLockedError()
		case time.Now().After(deadline):
			return nil
		}
		select {
		case <-time.After(timeout / (2 * renewalsPerTimeout)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// readTimeout returns the timeout of the lease that has the token at url.
func readTimeout(ctx context.Context, url string) (time.Duration, error) {
	token, err := rclone.ReadFile(ctx, url)
	timeout, _ := time.ParseDuration(string(token))
	return timeout, err
}

// listObjects returns the size of each object, by key, provided that this run owns the directory.
func (l *lease) listObjects(ctx context.Context) (map[string]int64, error) {
	entries, err := rclone.List(ctx, l.root, true)
	if err != nil {
		return nil, err
	}
	sizes := make(map[string]int64, len(entries))
	tokenKey := runsPrefix + l.runID + "/" + tokenName
	for _, entry := range entries {
		if sizes[entry.Path] = entry.Size; entry.Path == tokenKey && l.startTime.IsZero() {
			l.startTime = entry.ModTime
		}
	}
	if _, hasToken := sizes[tokenKey]; !hasToken {
		l.isLost.Store(true)
	}
	return sizes, l.getLossError()
}

// removeInitialObjects removes the selected objects of earlier runs.
func (l *lease) removeInitialObjects(isSelected func(key string) bool) error {
	return l.removeObjects(l.initialSizes, isSelected)
}

// removeObjects removes the selected keys of sizes from the directory and from sizes.
func (l *lease) removeObjects(sizes map[string]int64, isSelected func(key string) bool) error {
	var urls []string
	for key := range sizes {
		if isSelected(key) {
			urls = append(urls, l.getURL(key))
			delete(sizes, key)
		}
	}
	slices.Sort(urls)
	return rclone.Remove(context.Background(), urls...)
}

// checkOwnership returns [ErrOwnershipLost] if the token of this run is gone.
func (l *lease) checkOwnership() error {
	_, err := rclone.Stat(context.Background(), l.getRunURL(l.runID, tokenName))
	if errors.Is(err, fs.ErrNotExist) {
		l.isLost.Store(true)
		return l.getLossError()
	}
	return err
}

// getLossError is checkOwnership as of the latest renewal.
func (l *lease) getLossError() error {
	if !l.isLost.Load() {
		return nil
	}
	return fmt.Errorf("%w: %s was removed, or another job has started in it", ErrOwnershipLost, l.root)
}

// release ends the ownership of this run. If it fails, the next run waits for the timeout.
func (l *lease) release() {
	l.releaseOnce.Do(func() {
		l.removals.Wait()
		l.stopRenewal()
		if rclone.Remove(context.Background(), l.getRunURL(l.runID, leaseName), l.getRunURL(l.runID, tokenName)) == nil {
			rclone.RemoveEmptyDirectories(context.Background(), l.root)
		}
	})
}

// CheckRemoteAccess returns nil if this host sees the run whose remote input directory is url, and
// can write there.
func CheckRemoteAccess(ctx context.Context, url string) error {
	tokenErr := make(chan error, 1)
	go func() {
		_, err := rclone.Stat(ctx, url+"/"+tokenName)
		tokenErr <- err
	}()
	probeURL := url + "/probe-" + newRunID()
	err := rclone.WriteFile(context.WithoutCancel(ctx), probeURL, nil)
	if err == nil {
		err = rclone.Remove(context.WithoutCancel(ctx), probeURL)
	}
	return cmp.Or(err, <-tokenErr)
}
