package streaming

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"mapreduce/mr/internal/command"
	"mapreduce/mr/internal/fspath"
)

// splitCommand splits line into words as Hadoop does. A word ends at a space outside quotes,
// and at each opening or closing quote. There are no escapes and no empty words.
func splitCommand(line string) (words []string) {
	for line != "" {
		var word string
		if quote := line[:1]; quote == `"` || quote == "'" {
			word, line, _ = strings.Cut(line[1:], quote)
		} else if end := strings.IndexAny(line, ` "'`); end >= 0 {
			word, line = line[:end], strings.TrimPrefix(line[end:], " ")
		} else {
			word, line = line, ""
		}
		if word != "" {
			words = append(words, word)
		}
	}
	return words
}

// resolveCommand returns the program and the arguments with which a task runs line. It ships
// the files that line names and that no option has shipped, which Hadoop's local mode
// finds in the current directory.
func (s *shipment) resolveCommand(ctx context.Context, line string) (args []string, err error) {
	if args = splitCommand(line); len(args) == 0 {
		return nil, errors.New("the command has no program")
	}
	if name, isShipped := s.findName(args[0]); isShipped && strings.Contains(args[0], "/") {
		args[0] = name
	}
	for i, word := range args {
		if args[i], err = s.shipMentionedFile(ctx, word, i == 0); err != nil {
			return nil, err
		}
	}
	if _, err = command.FindProgram(s.directory, args[0]); err == nil {
		return args, nil
	}
	if len(args) == 1 && regexp.MustCompile(`^([a-z]\w*\.)+[A-Z][\w$]+$`).MatchString(args[0]) {
		return nil, fmt.Errorf("a Java class other than IdentityMapper and IdentityReducer %w", ErrUnsupported)
	}
	return nil, fmt.Errorf("no executable %s is among the shipped files, in the current directory or in PATH: %w", args[0], errors.Unwrap(err))
}

// shipMentionedFile makes the file at the relative path word, if there is one, available to
// tasks. It returns the word by which they find it.
func (s *shipment) shipMentionedFile(ctx context.Context, word string, isProgram bool) (string, error) {
	info, err := os.Stat(word)
	if err != nil || !info.Mode().IsRegular() || filepath.IsAbs(word) {
		return word, nil
	}
	if !filepath.IsLocal(word) {
		return fspath.Abs(word)
	}
	name, _, isNested := strings.Cut(filepath.Clean(word), "/")
	if _, err := os.Lstat(s.directory + "/" + name); err == nil {
		return word, nil
	}
	if isProgram && !isNested && info.Mode()&0o100 == 0 {
		return word, s.addFile(ctx, name, name, false) // the copy is executable
	}
	target, err := fspath.Abs(name) // through a link, a script finds the modules beside it
	if err != nil {
		return "", err
	}
	return word, os.Symlink(target, s.directory+"/"+name)
}
