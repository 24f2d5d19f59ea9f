package command

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writeFile(t *testing.T, path, content string, mode fs.FileMode) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), mode); err != nil {
		t.Fatal(err)
	}
}

func TestFiles(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("PATH", dir+"/bin")
	t.Setenv("HOME", "lib")
	for _, path := range []string{"map.py", "my map.py", "stop.txt", "log", ".hidden", "lib/a.awk", "lib/b.awk", "bin/sum"} {
		writeFile(t, path, "", 0o755)
	}
	for line, expected := range map[string]string{
		`python3 map.py|./map.py`:                      "map.py",
		`python3 "my map.py" 'my map.py' my\ map.py`:   "map.py,my map.py",
		`x --stop=stop.txt -flib/a.awk`:                "lib/a.awk,stop.txt",
		`x <stop.txt 2>>log`:                           "stop.txt",
		`x $(cat stop.txt) lib`:                        "stop.txt",
		`x ~/a.awk ${HOME}/b.awk`:                      "lib/a.awk,lib/b.awk",
		`cat lib/*.awk`:                                "lib/a.awk,lib/b.awk",
		`bash -c 'cat lib/?.awk | sum'`:                dir + "/bin/sum,lib/a.awk,lib/b.awk",
		`python3 -c 'words = open("stop.txt").read()'`: "stop.txt",
		`awk '{ sum += $1 * 2 }'`:                      "",
		`grep -c '.*' | grep "[a-z]*" | tr \* x`:       "",
		`x 'unfinished \`:                              "",
	} {
		if actual := strings.Join(FindFiles(line), ","); actual != expected {
			t.Errorf("%s names %q, expected %q", line, actual, expected)
		}
	}
}
