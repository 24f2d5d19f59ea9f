package coordinator

import (
	"bytes"
	"fmt"
	"strings"

	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/taskresult"
	"mapreduce/mr/internal/workdir"
	"mapreduce/mr/status"
)

// resultOutput is one file for each task, from which a [resultAssembler] makes the results.
type resultOutput struct{ dir *workdir.Directory }

func (resultOutput) getPartitionCount() int { return 0 }
func (resultOutput) isResult() bool         { return true }

func (o resultOutput) canRestore(t *task, files []taskresult.File) bool {
	return o.dir.RestoreResult(t.index, files[0].Sum)
}

func (resultOutput) validateFiles(files []taskresult.File) error {
	if len(files) != 1 {
		return fmt.Errorf("%d result files, expected 1", len(files))
	}
	if size := files[0].GetHeaderSize(); size < 0 || size > files[0].Bytes {
		return fmt.Errorf("header size %d, expected a value in [0, %d]", size, files[0].Bytes)
	}
	return nil
}

func (o resultOutput) commitFiles(a *attempt, files []taskresult.File) error {
	return o.dir.CommitResult(a.id, a.task.index, files[0].Sum)
}

// LimitResultFiles gives a map-only job at most count result files, or any number if
// count is 0. It must precede [Coordinator.Run].
func (c *Coordinator) LimitResultFiles(count int) { c.output.maxFileCount = count }

// summarizeResults returns the content of _SUCCESS, with files only if they are already
// published. All tasks must be done.
func (p *plan) summarizeResults(statistics *jobStatistics) *status.Summary {
	summary := statistics.getSummary()
	summary.Job, summary.Inputs = p.jobID, len(p.job.inputs)
	summary.SkippedFiles, summary.Skipped = p.job.skippedFileCount, p.skipped.count
	if p.isPublished {
		if published, err := manifest.ReadSummary(p.job.Out); err == nil {
			summary.Files = published.Files
			manifest.SetNamedFiles(summary, published.NamedFiles)
		}
	}
	return summary
}

// formatSkippedLines returns the content of _SKIPPED: for each skipped line its file,
// its number, the app's error and its text, separated by tabs. All tasks must be done.
func (p *plan) formatSkippedLines() (content []byte) {
	sanitizer := strings.NewReplacer("\t", " ", "\n", " ")
	for _, s := range p.stages {
		for _, commit := range s.listCommits() {
			for _, line := range commit.Skipped {
				if !p.skipped.isCounted(s, line) {
					continue
				}
				cause, _, _ := strings.Cut(line.Cause, "\n") // without a stack
				content = fmt.Appendf(content, "%s\t%d\t%s\t%s\n", sanitizer.Replace(line.File), line.Line, sanitizer.Replace(cause), escapeLineBreaks(line.Text))
			}
		}
	}
	return content
}

// escapeLineBreaks returns a record of several lines as one, with \r and \n for its CRs and LFs.
func escapeLineBreaks(text []byte) []byte {
	if !bytes.Contains(text, []byte("\n")) {
		return text
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r"), []byte(`\r`)), []byte("\n"), []byte(`\n`))
}
