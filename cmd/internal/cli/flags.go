package cli

import (
	"cmp"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"mapreduce/mr"
)

// This file defines each flag that more than one command takes.

// AddOutputFlags adds the flags that say where and how the results of job are written.
func (c *Command) AddOutputFlags(job *mr.Job) {
	c.Flags.StringVar(&job.Out, "out", ".", "write the results to `DIR`, which is created if missing; - for standard output")
	c.Flags.StringVar(&job.OutputFormat, "output-format", "", "write the results as `FORMAT`: text, csv, tsv, jsonl or excel (default text)")
	c.Flags.StringVar(&job.Compress, "compress", "", "compress the results with `CODEC`: gzip or zstd")
	c.AddCountFlag(&job.Top, "top", 1, "keep only the `N` results with the largest values, largest first")
	c.Flags.BoolVar(&job.Overwrite, "overwrite", false, "replace earlier results, once the new ones are complete")
	c.Flags.Func("reduces", "create `N` partitions, or at most N files if the app has no reduce step; 0 for a map-only job", func(text string) (err error) {
		job.Reduces, err = parseCount(text, 0)
		job.MapOnly = job.Reduces == 0
		return err
	})
	c.setDefaultText("reduces", strconv.Itoa(mr.DefaultReduces))
}

// AddInputFlags adds -include, -hidden and -limit.
func (c *Command) AddInputFlags(job *mr.Job) {
	c.Flags.Func("include", "of the files in a directory, read only those whose name matches `GLOB`; repeatable", func(pattern string) error {
		job.Include = append(job.Include, pattern)
		return nil
	})
	c.Flags.BoolVar(&job.Hidden, "hidden", false, "also read names that start with . or _")
	c.AddCountFlag(&job.Limit, "limit", 1, "read only the first `N` records")
}

// AddSchedulingFlags adds the flags that configure how a coordinator runs job.
func (c *Command) AddSchedulingFlags(job *mr.Job) {
	c.AddSizeFlag(&job.Split, "split", 0, "assign each map task `SIZE` bytes (default: derived from the input's size)")
	c.Flags.DurationVar(&job.Deadline, "deadline", mr.DefaultDeadline, "consider a worker lost if it sends no heartbeat for `TIME`")
	c.Flags.Func("timeout", "fail an attempt that makes no progress for `TIME`; 0 for never", func(text string) error {
		d, err := time.ParseDuration(text)
		if err != nil || d < 0 {
			return errors.New("expected a duration such as 90s or 1h")
		}
		job.Timeout = cmp.Or(d, -1)
		return nil
	})
	c.setDefaultText("timeout", mr.DefaultTimeout.String()+"; classic apps: never")
	c.AddCountFlag(&job.SkipBad, "skip-bad", 0, "skip up to `N` lines on which Map fails, and save them in _SKIPPED")
	c.Flags.BoolVar(&job.Resume, "resume", false, "continue an interrupted job of commands; other jobs resume automatically")
	c.Flags.StringVar(&job.Work, "work", "", "keep intermediate data in `DIR`, a directory or a URL that all workers reach (default: in that of -out)")
	c.Flags.BoolVar(&job.Keep, "keep", false, "keep the work directory")
	c.Flags.StringVar(&job.Cache, "cache", "", "keep map results in `DIR`, and reuse those of earlier runs")
	c.AddSizeFlag(&job.CacheSize, "cache-size", mr.DefaultCacheSize, "limit the cache to `SIZE`")
}

// AddWorkersFlag adds -workers, whose meaning depends on the command.
func (c *Command) AddWorkersFlag(n *int, usage string) { c.AddCountFlag(n, "workers", 1, usage) }

// AddMemoryFlag adds -memory.
func (c *Command) AddMemoryFlag(bytes *int64, usage string) {
	c.AddSizeFlag(bytes, "memory", mr.DefaultMemory, usage)
}

// AddEnvFlags adds -param and -file.
func (c *Command) AddEnvFlags(params *map[string]string, files *[]string) {
	*params = make(map[string]string)
	c.Flags.Func("param", "give the app the parameter `NAME=VALUE`; repeatable", func(text string) error {
		name, value, ok := strings.Cut(text, "=")
		if !ok || name == "" {
			return errors.New("expected NAME=VALUE")
		}
		(*params)[name] = value
		return nil
	})
	c.Flags.Func("file", "declare the file, directory or pattern `PATH` as a side input or code of the app; repeatable", func(path string) error {
		*files = append(*files, path)
		return nil
	})
}

// AddAddrFlags adds -addr, which defaults to $MR_ADDR, and -key.
func (c *Command) AddAddrFlags(addr, keyFile *string) {
	c.AddOptionalAddrFlags(addr, keyFile, "listen at or connect to `ADDR`, a socket path or host:port (default: $MR_ADDR, or a socket for this directory)")
	*addr = os.Getenv("MR_ADDR")
}

// AddOptionalAddrFlags is Addr for a command that needs no address, and so ignores $MR_ADDR.
func (c *Command) AddOptionalAddrFlags(addr, keyFile *string, usage string) {
	c.Flags.StringVar(addr, "addr", "", usage)
	c.Flags.StringVar(keyFile, "key", "", "read the shared secret for host:port from `FILE` (default: $MR_KEY_FILE)")
	*keyFile = os.Getenv("MR_KEY_FILE")
}
