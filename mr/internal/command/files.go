package command

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// FindFiles returns the regular files that words of the commands name, sorted and
// each once: by a path or pattern, after an = or a one-letter option, inside a
// quoted script, or as a program in PATH. It runs nothing, so it misses names
// that a command computes, and it may include a file that only shares its name
// with a word. Files that output is redirected to are left out.
func FindFiles(lines ...string) []string {
	var files []string
	scanned := make(map[scanKey]bool)
	for _, line := range lines {
		files = append(files, scanScript(line, true, scanned)...)
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// A scanKey holds the arguments of a call of scan. Without a record of those,
// nested substitutions would take exponential time.
type scanKey struct {
	script  string
	isShell bool
}

// scanScript returns the files that a script names. Only a shell's script has patterns
// and programs: in awk's or grep's, a * does not stand for the whole directory.
func scanScript(script string, isShell bool, scanned map[scanKey]bool) (files []string) {
	if scanned[scanKey{script, isShell}] {
		return nil
	}
	scanned[scanKey{script, isShell}] = true
	words := slices.DeleteFunc(splitWords(script), func(w word) bool { return w.isOutput })
	for i, w := range words {
		names := listCandidatePaths(w.text)
		if isShell {
			expanded := expandVariables(w.text)
			program, _ := exec.LookPath(expanded)
			names = append(names, program)
			if w.isPattern {
				matches, _ := filepath.Glob(expanded) // a malformed pattern matches nothing
				names = append(names, matches...)
			}
		}
		for _, name := range names {
			if isFile(name) {
				files = append(files, cleanPath(name))
			}
		}
		if w.text != script {
			afterShell := i >= 2 && words[i-1].text == "-c" && strings.HasSuffix(words[i-2].text, "sh")
			files = append(files, scanScript(w.text, afterShell, scanned)...)
		}
	}
	return files
}

// listCandidatePaths returns the paths that word may contain.
func listCandidatePaths(word string) []string {
	names := []string{word}
	for rest := word; strings.Contains(rest, "="); {
		_, rest, _ = strings.Cut(rest, "=")
		names = append(names, rest)
	}
	if len(word) > 2 && word[0] == '-' {
		names = append(names, word[2:])
	}
	for _, name := range names {
		names = append(names, expandVariables(name))
	}
	return names
}

// expandVariables replaces ~ and the variables of the environment.
func expandVariables(name string) string {
	if strings.HasPrefix(name, "~/") {
		name = "$HOME" + name[1:]
	}
	return os.ExpandEnv(name)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
