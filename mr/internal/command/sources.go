package command

import (
	"bytes"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	// MaxScriptSize is the size in bytes beyond which a file is not searched for names.
	MaxScriptSize = 1 << 20
	// maxSearchedDirectories bounds the search for modules.
	maxSearchedDirectories = 256
)

var (
	sourceExtensions = strings.Fields(".py .sh .bash .awk .sed .jq .pl .pm .rb .js .mjs .cjs .ts .php .lua .R .r .jl .tcl .sql")
	// The arguments of these programs are outputs, flags or plain text, not code or data to read.
	nonReadingPrograms = strings.Fields("tee touch rm mv mkdir flock test [ echo printf read for case")
	systemDirectories  = strings.Fields("/bin/ /sbin/ /usr/bin/ /usr/sbin/ /usr/lib/ /usr/share/ /etc/ /proc/ /sys/ /dev/")

	importPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(import|require|require_relative|use|include)\b|\s-m\s`)
	})
)

// FindSources returns the files that decide what the commands print and that must
// therefore be the same for all tasks, sorted: the scripts and data files that are
// their arguments, and the local modules that those refer to by name. It is
// narrower than [FindFiles]: it leaves out the host's own programs, and files that the
// commands appear to write.
func FindSources(commandLines ...string) []string {
	search := sourceSearch{sources: map[string]bool{}, names: map[string]bool{}, entries: map[string][]string{}}
	for _, stem := range []string{"__init__", "__main__"} {
		search.names[stem] = true
	}
	for _, directory := range append(filepath.SplitList(os.Getenv("PYTHONPATH")), ".") {
		search.addDirectory(cleanPath(directory))
	}
	for _, line := range commandLines {
		search.addNames(line)
		for _, path := range FindFiles(line) {
			if isSourceName(path) || isExecutable(path) {
				search.addSource(path)
			}
		}
		for _, path := range findReadArguments(line) {
			search.addSource(path)
		}
	}
	for search.addReferencedModules() {
	}
	return slices.Sorted(maps.Keys(search.sources))
}

// findReadArguments returns the files that are arguments of the line's programs,
// unless they look like outputs.
func findReadArguments(line string) (paths []string) {
	words := splitWords(line)
	var outputs []string
	for _, w := range words {
		if w.isOutput || slices.Contains(nonReadingPrograms, w.program) {
			outputs = append(outputs, w.text)
		}
	}
	for _, w := range words {
		if w.text == w.program || slices.Contains(outputs, w.text) || strings.HasSuffix(w.text, ".log") {
			continue
		}
		for _, path := range listCandidatePaths(w.text) {
			if isFile(path) {
				paths = append(paths, cleanPath(path))
			}
		}
	}
	return paths
}

// A sourceSearch computes the closure of "names a file in a searched directory".
type sourceSearch struct {
	sources map[string]bool
	names   map[string]bool     // file, directory and module names that occur in the sources
	entries map[string][]string // of each searched directory
}

func (s *sourceSearch) addDirectory(path string) (added bool) {
	if _, searched := s.entries[path]; searched || len(s.entries) >= maxSearchedDirectories {
		return false
	}
	s.entries[path] = nil
	if directory, err := os.Open(path + "/."); err == nil { // the suffix rejects all but directories
		defer directory.Close()
		s.entries[path], _ = directory.Readdirnames(-1) // a command cannot read what this process cannot
	}
	return true
}

func (s *sourceSearch) addSource(path string) (added bool) {
	if s.sources[path] || slices.ContainsFunc(systemDirectories, func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
		return false
	}
	text, isText := ReadScript(path)
	if !isText && filepath.IsAbs(path) && isExecutable(path) {
		return false // an installed program, which may differ between hosts
	}
	s.sources[path] = true
	if isSourceName(path) || strings.HasPrefix(text, "#!") {
		s.addNames(text)
		s.addDirectory(cleanPath(path[:strings.LastIndexByte(path, '/')+1]))
	}
	return true
}

// addNames records the names in text that can lead to another source file. A name
// with a trailing slash can be that of a directory only.
func (s *sourceSearch) addNames(text string) {
	isSeparator := func(r rune) bool { return r < 0x80 && toIdentifierRune(r) == '_' && !strings.ContainsRune("_.-", r) }
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		importsModules := importPattern().MatchString(line)
		for token := range strings.FieldsFuncSeq(line, isSeparator) {
			s.names[token+"/"] = true
			if isSourceName(token) {
				s.names[token] = true
			} else if importsModules {
				for module := range strings.SplitSeq(token, ".") {
					s.names[module], s.names[module+"/"] = true, true
				}
			}
		}
	}
}

// addReferencedModules makes one pass over the searched directories, and reports
// whether it found anything new.
func (s *sourceSearch) addReferencedModules() (added bool) {
	for _, directory := range slices.Sorted(maps.Keys(s.entries)) {
		for _, name := range s.entries[directory] {
			if isSourceName(name) && (s.names[name] || s.names[strings.TrimSuffix(name, filepath.Ext(name))]) {
				path := cleanPath(directory + "/" + name)
				added = isFile(path) && s.addSource(path) || added
			} else if s.names[name+"/"] {
				added = s.addDirectory(cleanPath(directory+"/"+name)) || added
			}
		}
	}
	return added
}

// ReadScript returns the content of the file at path if that is text of at most
// [MaxScriptSize] bytes.
func ReadScript(path string) (text string, isText bool) {
	file, err := os.Open(path)
	if err != nil {
		return "", false
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() > MaxScriptSize {
		return "", false
	}
	content, err := io.ReadAll(file)
	if err != nil || bytes.IndexByte(content, 0) >= 0 {
		return "", false
	}
	return string(content), true
}

func isSourceName(name string) bool { return slices.Contains(sourceExtensions, filepath.Ext(name)) }

// isExecutable reports whether path is a program: a native executable or a script
// with a #! line. The mode alone is no evidence, since some file systems set it on all files.
func isExecutable(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var head [4]byte
	io.ReadFull(file, head[:]) // a shorter file matches no signature
	return slices.ContainsFunc([]string{"#!", "\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"},
		func(signature string) bool { return bytes.HasPrefix(head[:], []byte(signature)) })
}

// cleanPath is filepath.Clean for paths without "..", which only the kernel can resolve.
func cleanPath(path string) string {
	if slices.Contains(strings.Split(path, "/"), "..") {
		return strings.TrimSuffix(path, "/")
	}
	return filepath.Clean(path)
}
