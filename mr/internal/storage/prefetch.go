package storage

import (
	"context"
	"os"
	"strconv"

	"mapreduce/mr/internal/rclone"
	"mapreduce/mr/internal/tempdir"
)

const (
	// MaxPrefetchSize is the size of the largest object that a [Prefetcher] takes.
	MaxPrefetchSize = 1 << 20
	// These bound one batch of small objects, of which two are on the local disk at a time.
	maxBatchCount = 256
	maxBatchSize  = 32 << 20
)

// A Prefetcher downloads small objects, and requests the next range of a large one, ahead of the
// one goroutine that opens them in order, so that their latencies overlap.
// The nil Prefetcher has no objects.
type Prefetcher struct {
	ctx            context.Context
	cancel         context.CancelFunc
	scratch        *tempdir.Directory // nil until an object is opened
	queue          []rclone.Download  // not yet in a batch
	batchCount     int
	next           *batch            // being downloaded; may be nil
	ready          []rclone.Download // of the batch before next, not yet opened
	readyDirectory string
	omitsLookup    map[string]bool // by URL

	ranges []prefetchedRange // of large objects, not yet opened
}

type batch struct {
	directory string
	downloads []rclone.Download // only their URLs may be read before done is closed
	done      chan struct{}
}

type prefetchedRange struct {
	file   *remoteFile
	offset int64
}

// NewPrefetcher returns an empty prefetcher, whose requests end with ctx. It must be closed.
func NewPrefetcher(ctx context.Context) *Prefetcher {
	p := &Prefetcher{omitsLookup: map[string]bool{}}
	p.ctx, p.cancel = context.WithCancel(ctx)
	return p
}

// AddObject appends a version, of at most [MaxPrefetchSize] bytes, of the object at url.
// omitsLookup makes [Remote.GetVersion] trust the responses, and so miss a later replacement.
func (p *Prefetcher) AddObject(url string, version FileVersion, omitsLookup bool) {
	p.omitsLookup[url] = omitsLookup
	p.queue = append(p.queue, rclone.Download{URL: url, Version: *version.toObjectVersion()})
}

// AddRange is AddObject for the lines that start between offset and end in a large object.
func (p *Prefetcher) AddRange(url string, version FileVersion, offset, end int64, omitsLookup bool) {
	p.omitsLookup[url] = omitsLookup
	p.ranges = append(p.ranges, prefetchedRange{newRemoteFile(url, version, end+remoteBlockSize), offset})
}

// takeRange returns the object at url if it has the next range, and otherwise nil.
func (p *Prefetcher) takeRange(url string) *remoteFile {
	if p == nil || len(p.ranges) == 0 || p.ranges[0].file.url != url {
		return nil
	}
	file := p.ranges[0].file
	p.ranges[0] = prefetchedRange{}
	if p.ranges = p.ranges[1:]; len(p.ranges) > 0 {
		next := p.ranges[0]
		go next.file.ReadAt(make([]byte, 1), next.offset) // after an error, the real read repeats the request
	}
	return file
}

// startBatch removes the first objects from p.queue, and returns nil if there is none.
func (p *Prefetcher) startBatch() *batch {
	count, size := 0, int64(0)
	for ; count < min(len(p.queue), maxBatchCount) && size < maxBatchSize; count++ {
		size += p.queue[count].Version.Size
	}
	if count == 0 {
		return nil
	}
	b := &batch{p.scratch.Path + "/" + strconv.Itoa(p.batchCount), p.queue[:count], make(chan struct{})}
	p.queue, p.batchCount = p.queue[count:], p.batchCount+1
	go func() {
		defer close(b.done)
		rclone.DownloadAll(p.ctx, b.downloads, b.directory)
	}()
	return b
}

// Close ends the requests of p.
func (p *Prefetcher) Close() {
	for _, unopened := range p.ranges {
		unopened.file.Close()
	}
	if p.cancel(); p.next != nil {
		<-p.next.done
	}
	if p.scratch != nil {
		p.scratch.Remove()
	}
}

// getNextURL returns "" if all objects have been opened.
func (p *Prefetcher) getNextURL() string {
	switch {
	case len(p.ready) > 0:
		return p.ready[0].URL
	case p.next != nil:
		return p.next.downloads[0].URL
	case len(p.queue) > 0:
		return p.queue[0].URL
	}
	return ""
}

// takeObject returns the object at url if it is the next one.
func (p *Prefetcher) takeObject(url string) (_ File, isPrefetched bool, err error) {
	if p == nil || p.getNextURL() != url {
		return nil, false, nil
	}
	if p.scratch == nil {
		if p.scratch, err = tempdir.CreateScratch(); err != nil {
			return nil, true, err
		}
		p.next = p.startBatch()
	}
	if len(p.ready) == 0 {
		<-p.next.done
		previousDirectory := p.readyDirectory
		p.ready, p.readyDirectory = p.next.downloads, p.next.directory
		p.next = p.startBatch()
		os.RemoveAll(previousDirectory) // Close removes what remains
	}
	download := p.ready[0]
	if p.ready = p.ready[1:]; download.Err != nil {
		return nil, true, download.Err
	}
	file, err := os.Open(download.Path)
	return file, true, err
}

func (p *Prefetcher) skipsLookup(url string) bool { return p != nil && p.omitsLookup[url] }
