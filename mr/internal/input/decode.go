package input

import (
	"context"
	"io"
	"os"

	"mapreduce/mr/internal/codec"
	"mapreduce/mr/internal/command"
	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/storage"
)

// A MemberFunc reads the decoded text of a file, or of one member of an archive. Errors of
// text are [*Error] or [*storage.AccessError].
type MemberFunc func(name string, text io.Reader) error

// ForEachMember decodes f and calls consume for each of its members, which is f itself
// unless f is an archive. Lines that end in CR alone end in LF. Errors of consume are
// returned unchanged; if it returns nil, the rest of the text is decoded and discarded.
func (r *Reader) ForEachMember(ctx context.Context, f File, consume MemberFunc) error {
	return r.readTexts(ctx, newWholeRange(f), func(name string, text io.Reader) error {
		return consume(name, attributedReader{ctx, name, r.convertLineEnds(&f, text)})
	})
}

// ForEachStreamMember is [Reader.ForEachMember] for a source that can be read only once.
// It may create temporary files in scratchDirectory. r.Selection selects the members.
func (r *Reader) ForEachStreamMember(ctx context.Context, name string, source io.Reader, scratchDirectory string, consume MemberFunc) error {
	consumeText := func(name string, text io.Reader) error {
		return consume(name, attributedReader{ctx, name, r.convertLineEnds(new(File), text)})
	}
	if r.Decoder != "" {
		file, _ := source.(*os.File)
		if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
			file = nil // a child in a background process group cannot read a terminal
		}
		return r.runDecoder(ctx, name, source, file, func(text io.Reader) error { return consumeText(name, codec.SkipBOM(text)) })
	}
	return newWalker(ctx, r.Selection, scratchDirectory, consumeText).Walk(ctx, name, source)
}

// ReadFile calls consume with the exact bytes of f or, if there is r.Decoder, with its output.
// content is valid until consume returns.
func (r *Reader) ReadFile(ctx context.Context, f File, consume func(content *io.SectionReader) error) error {
	return r.readWhole(ctx, &f, func(whole *storage.WholeReader) error {
		if r.Decoder == "" {
			return consume(io.NewSectionReader(whole, 0, f.Size))
		}
		return r.runFileDecoder(ctx, f.Name, whole, func(decoded io.Reader) error {
			file, content, err := codec.CopyToTemporaryFile(r.ScratchDirectory, r.Tracker.MeasureReads(progress.Decoding, decoded))
			if err != nil {
				return wrapReadError(ctx, f.Name, err)
			}
			defer file.Close()
			return consume(content)
		})
	})
}

// IsSequential reports whether the text of fileRange can be read only from its start.
func (r *Reader) IsSequential(fileRange FileRange) bool {
	return fileRange.Chunk == nil && (fileRange.File.IsEncoded || r.Decoder != "")
}

// readTexts calls consume for each member of fileRange, whose line ends and errors are unchanged.
func (r *Reader) readTexts(ctx context.Context, fileRange FileRange, consume MemberFunc) error {
	f := &fileRange.File
	if !r.IsSequential(fileRange) {
		return r.readLines(fileRange, func(text io.Reader, _ int64) error {
			if err := consume(f.Name, text); err != nil {
				return err
			}
			_, err := io.Copy(io.Discard, text) // completes the checksum
			if err == format.ErrIncompleteLine {
				return nil
			}
			return wrapError(f.Name, err)
		})
	}
	return r.readWhole(ctx, f, func(whole *storage.WholeReader) error {
		walker, stored := newWalker(ctx, f.Selection, r.ScratchDirectory, consume), io.NewSectionReader(whole, 0, f.Size)
		switch {
		case r.Decoder != "":
			return r.runFileDecoder(ctx, f.Name, whole, func(text io.Reader) error { return consume(f.Name, codec.SkipBOM(text)) })
		case f.IsResult:
			return walker.WalkExactly(ctx, f.Name, stored, f.Format, f.IsCSVResult)
		}
		return walker.Walk(ctx, f.Name, stored)
	})
}

func newWalker(ctx context.Context, selection Selection, scratchDirectory string, consume MemberFunc) codec.Walker {
	return codec.Walker{
		Filter: selection.selectsMember, ScratchDirectory: scratchDirectory, Consume: consume,
		WrapError: func(name string, err error) error { return wrapReadError(ctx, name, err) },
	}
}

// runFileDecoder gives r.Decoder the file itself as stdin, so that it can seek.
func (r *Reader) runFileDecoder(ctx context.Context, name string, whole *storage.WholeReader, consume func(decoded io.Reader) error) error {
	file, err := whole.OpenFile()
	if err != nil {
		return wrapError(name, err)
	}
	defer file.Close()
	return r.runDecoder(ctx, name, nil, file, consume)
}

// runDecoder calls consume with the output of r.Decoder for file or, if that is nil, for source.
func (r *Reader) runDecoder(ctx context.Context, name string, source io.Reader, file *os.File, consume func(decoded io.Reader) error) error {
	decoder := command.Command{Line: r.Decoder, Role: command.Decoder, InputName: name, Stdin: file, Tracker: r.Tracker}
	output, err := decoder.StartFilter(ctx, source)
	if err != nil {
		return wrapReadError(ctx, name, err)
	}
	defer output.Close()
	if err := consume(output); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, output)
	return wrapReadError(ctx, name, err)
}

// An attributedReader attributes the errors of text to the input name.
type attributedReader struct {
	ctx  context.Context
	name string
	text io.Reader
}

func (a attributedReader) Read(buffer []byte) (int, error) {
	byteCount, err := a.text.Read(buffer)
	if err == io.EOF || err == format.ErrIncompleteLine {
		return byteCount, err
	}
	return byteCount, wrapReadError(a.ctx, a.name, err)
}

// CheckDecodable returns an [*Error] if one of files has a format that is not read, or needs a
// program that is not installed. With hasOwnDecoding, the app or its decoder reads any format.
func CheckDecodable(files []File, hasOwnDecoding bool) error {
	if hasOwnDecoding {
		return nil
	}
	isChecked := make(map[codec.Format]bool)
	for _, f := range files {
		if !isChecked[f.Format] {
			isChecked[f.Format] = true
			if err := f.Format.CheckSupported(); err != nil {
				return &Error{f.Name, err}
			}
		}
	}
	return nil
}
