package coordinator

import (
	"errors"
	"slices"
	"sync/atomic"

	"mapreduce/mr/internal/cache"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/protocol"
)

// A cacheManager is the coordinator's share of the cache of map results: it tracks the
// origins of entries (see verify.go) and enforces the size limit. Workers load and store.
type cacheManager struct {
	job       *job
	store     *cache.Cache // nil if the job has no usable cache
	hasWarned atomic.Bool

	resolvedOrigins map[string]string
	currentOrigins  []string // verified by this run
}

func newCacheManager(j *job) *cacheManager {
	return &cacheManager{job: j, resolvedOrigins: map[string]string{}}
}

func (m *cacheManager) openStore(app protocol.AppDescriptor) {
	if m.job.Cache == "" || !app.IsReusable {
		return
	}
	var err error
	if m.store, err = cache.Open(disk.Disk{}, m.job.Cache, m.job.CacheSize); err != nil {
		m.warnOfStoreError(err.Error())
	}
}

// warnOfStoreError logs message if it is the job's first nonempty one.
func (m *cacheManager) warnOfStoreError(message string) {
	if message != "" && !m.hasWarned.Swap(true) {
		m.job.logf("the job continues, but its map results are not kept in the cache %s: %s", m.job.Cache, message)
	}
}

// trimStore merges the verified origins, and evicts entries beyond the size limit.
func (m *cacheManager) trimStore() {
	if m.store == nil {
		return
	}
	if err := errors.Join(m.mergeOrigins(), m.store.EvictEntries()); err != nil && !m.hasWarned.Swap(true) {
		m.job.logf("maintaining the cache %s: %v", m.job.Cache, err)
	}
}

// resolveOrigin returns the origin into which origin has been merged, or else itself.
func (m *cacheManager) resolveOrigin(origin string) string {
	if m.store == nil {
		return origin
	}
	if _, exists := m.resolvedOrigins[origin]; !exists {
		m.resolvedOrigins[origin] = m.store.ResolveOrigin(origin)
	}
	return m.resolvedOrigins[origin]
}

// markCurrent records that origin agrees with this run. Entries of version 1 have the
// empty origin, whatever app stored them, so that one is never merged.
func (m *cacheManager) markCurrent(origin string) {
	if origin != "" {
		m.currentOrigins = append(m.currentOrigins, origin)
	}
}

// mergeOrigins makes one origin of this run's and those that agree with it.
func (m *cacheManager) mergeOrigins() (err error) {
	if len(m.currentOrigins) == 0 {
		return nil
	}
	target := slices.Min(m.currentOrigins)
	for _, origin := range append(m.currentOrigins, m.job.runID) {
		if origin != target {
			err = errors.Join(err, m.store.MergeOrigin(origin, target))
		}
	}
	return err
}
