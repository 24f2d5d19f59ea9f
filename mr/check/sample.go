package check

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/plainrows"
	"mapreduce/mr/internal/rows"
	"mapreduce/mr/mrtest"
)

// A sample has blocks from all over each of a few files, or all of a small one.
const (
	sampleFiles  = 4
	sampleBlocks = 8
	blockSize    = 16 << 10

	// A sample of rows has the first records of each file, since only from its start are
	// record boundaries certain.
	rowPrefixSize     = 2 * rows.MaxHeadSize
	maxRecordsPerFile = 2000

	// A sample of whole files prefers those of up to smallFileSize bytes.
	sampleWholeFiles = 16
	smallFileSize    = 1 << 20
)

// A line is one record of a sample: a line, a row or a whole file.
type line struct {
	file       string
	header     string // of the CSV file of a row
	text       string // with its line end
	splitIndex int    // the index of the line's split
}

// readSample reads from the first input, the last, and some evenly between. It always
// has the first lines of a file, where a header would be.
func (c *checker) readSample() ([]line, error) {
	all, err := input.ListFiles(c.ctx, c.job.Inputs, input.ListOptions{OutputDirectory: c.job.Out, Include: c.job.Include, Hidden: c.job.Hidden})
	if err == nil {
		err = input.CheckDecodable(all, c.isWholeFileApp() || c.app.Decoder != "")
	}
	if err != nil {
		return nil, err
	}
	s := &sampler{checker: c, reader: input.Reader{Decoder: c.app.Decoder, IsWordRune: c.app.Word}}
	files, sampleFile := selectEvenly(all, sampleFiles), s.sampleLines
	if c.isRowApp() {
		sampleFile = s.sampleRows
	} else if c.isWholeFileApp() {
		files, sampleFile = selectSmallFiles(all), s.sampleWholeFile
	}
	for i := 0; i < len(files) && err == nil; i++ {
		if files[i].IsSpooled {
			err = s.sampleStream(files[i].Name)
		} else {
			err = sampleFile(files[i])
		}
	}
	return s.lines, err
}

func selectEvenly(all []input.File, maxCount int) []input.File {
	files := make([]input.File, min(len(all), maxCount))
	for i := range files {
		files[i] = all[i*(len(all)-1)/max(len(files)-1, 1)]
	}
	return files
}

// selectSmallFiles returns some small files or, if there is none, the smallest.
func selectSmallFiles(all []input.File) []input.File {
	small := slices.DeleteFunc(slices.Clone(all), func(f input.File) bool { return f.Size > smallFileSize })
	if len(small) == 0 && len(all) > 0 {
		return []input.File{slices.MinFunc(all, func(a, b input.File) int { return cmp.Compare(a.Size, b.Size) })}
	}
	return selectEvenly(small, sampleWholeFiles)
}

// A sampler adds the records of files to lines.
type sampler struct {
	*checker
	reader input.Reader
	lines  []line
}

func (s *sampler) sampleLines(f input.File) error {
	return s.reader.SampleMembers(s.ctx, input.FileRange{File: f, End: f.Size}, sampleBlocks, blockSize, func(name string, readBlocks input.BlockIterator) error {
		return readBlocks(func(block []byte) error {
			for text := range strings.Lines(string(block)) {
				s.lines = append(s.lines, line{file: name, text: text})
			}
			return nil
		})
	})
}

func (s *sampler) sampleWholeFile(f input.File) error {
	return s.reader.ReadFile(s.ctx, f, func(content *io.SectionReader) error {
		text, err := io.ReadAll(content)
		s.lines = append(s.lines, line{file: f.Name, text: string(text)})
		return err
	})
}

var errSampleComplete = errors.New("the sample has enough records of the file")

func (s *sampler) sampleRows(f input.File) error {
	remainingRecords := maxRecordsPerFile
	s.reader.KeepsQuotedCR = true
	err := s.reader.ForEachMember(s.ctx, f, func(name string, text io.Reader) error {
		prefix, err := io.ReadAll(io.LimitReader(text, rowPrefixSize))
		isTruncated := len(prefix) == rowPrefixSize || err == format.ErrIncompleteLine
		if err != nil && !isTruncated {
			return err
		}
		recordCount, err := s.addRows(name, string(prefix), isTruncated, remainingRecords)
		if err != nil {
			return err
		}
		if remainingRecords -= recordCount; remainingRecords <= 0 || isTruncated {
			return errSampleComplete
		}
		return nil
	})
	if errors.Is(err, errSampleComplete) {
		return nil
	}
	return err
}

// addRows adds at most maxCount records of prefix, which is the start of a file, and returns their number.
func (s *sampler) addRows(name, prefix string, isTruncated bool, maxCount int) (int, error) {
	file, err := plainrows.SplitAppFile(prefix, &s.app)
	records := file.Records
	if isTailUnused := isTruncated || len(records) >= maxCount; err != nil && !(isTailUnused && errors.As(err, new(*plainrows.SyntaxError))) {
		return 0, fmt.Errorf("reading %s: %w", name, err)
	} else if err == nil && isTruncated {
		records = records[:max(len(records)-1, 0)]
	}
	records = records[:min(len(records), maxCount)]
	for _, record := range records {
		s.lines = append(s.lines, line{file: name, header: file.Header, text: file.FormatRecord(record)})
	}
	return len(records), nil
}

// sampleStream adds the first records of standard input or a pipe, and does not wait for its end.
func (s *sampler) sampleStream(name string) error {
	inputs, err := mrtest.ReadInputsWithOptions(s.ctx, []string{name}, mrtest.ReadOptions{App: &s.app, Limit: maxRecordsPerFile, Stdin: s.job.Stdin})
	endIndex, remainingSize := len(s.lines)+maxRecordsPerFile, sampleBlocks*blockSize
	for i := 0; i < len(inputs) && err == nil; i++ {
		switch in := inputs[i]; {
		case s.isWholeFileApp():
			s.lines = append(s.lines, line{file: in.Name, text: in.Text})
		case s.isRowApp():
			_, err = s.addRows(in.Name, in.Text, false, endIndex-len(s.lines))
		default:
			for text := range strings.Lines(in.Text) {
				if len(s.lines) < endIndex && remainingSize > 0 {
					s.lines, remainingSize = append(s.lines, line{file: in.Name, text: text}), remainingSize-len(text)
				}
			}
		}
	}
	return err
}

// groupAdjacent splits items between each two adjacent elements for which isSameGroup is false.
func groupAdjacent[T any](items []T, isSameGroup func(a, b T) bool) (groups [][]T) {
	start := 0
	for i := range items {
		if i+1 == len(items) || !isSameGroup(items[i], items[i+1]) {
			groups, start = append(groups, items[start:i+1]), i+1
		}
	}
	return groups
}

// groupLines returns the lines of each file or, if split, of each part.
func groupLines(lines []line, split bool) [][]line {
	return groupAdjacent(lines, func(a, b line) bool { return a.file == b.file && (!split || a.splitIndex == b.splitIndex) })
}

func buildInputs(lines []line, split bool) (inputs []mrtest.Input) {
	// A record has the same ID however lines are split. No ID is 0, which would have mrtest assign them.
	recordID := int64(rows.MaxHeadSize + 1)
	for _, group := range groupLines(lines, split) {
		var text strings.Builder
		text.WriteString(group[0].header)
		firstRecordID := recordID - int64(text.Len())
		for _, l := range group {
			text.WriteString(l.text)
			recordID += max(int64(len(l.text)), 1)
		}
		inputs = append(inputs, mrtest.Input{Name: group[0].file, Text: text.String(), FirstRecordID: firstRecordID})
	}
	return inputs
}
