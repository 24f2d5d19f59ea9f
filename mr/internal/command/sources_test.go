package command

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFindSources(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PYTHONPATH", "")
	t.Setenv("PATH", "/usr/bin:/bin") // elsewhere, python3 may be a script
	for path, content := range map[string]string{
		"map.py":          "# see reduce.py\nimport helper\nunrelated = 1\n",
		"helper.py":       "from pkg import m\n",
		"pkg/__init__.py": "", "pkg/m.py": "", "pkg/unused.py": "",
		"sub/m.sh": ". ./common.sh\n", "sub/common.sh": "",
		"reduce.py": "", "unrelated.py": "", "patterns": "", "in": "", "calls": "", "run.log": "",
		"tool": "#!/bin/sh\n",
	} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o777)); err != nil {
			t.Fatal(err)
		}
	}
	for line, expected := range map[string]string{
		"python3 map.py":                           "helper.py map.py pkg/__init__.py pkg/m.py",
		"python3 -m pkg.m":                         "pkg/__init__.py pkg/m.py",
		"cd sub && sh m.sh":                        "sub/common.sh sub/m.sh",
		"./tool --log run.log":                     "tool",
		"grep -f patterns | tee -a calls":          "patterns",
		"wc -l calls; echo x >>calls":              "",
		"if test -e calls; then cat; fi":           "",
		"for x in 1; do cat; done":                 "",
		"python3 -c 'for x in open(0): print(x)' ": "",
	} {
		if actual := strings.Join(FindSources(line), " "); actual != expected {
			t.Errorf("FindSources(%q) = %q, expected %q", line, actual, expected)
		}
	}
}
