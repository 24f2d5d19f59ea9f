package command

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// crashCommand prints partial output and exits 1, as an uncaught Python exception does.
const crashCommand = `sh -c 'echo partial; echo Traceback >&2; exit 1'`

func TestFailedStageFailsCommand(t *testing.T) {
	for _, line := range []string{
		"CRASH | sort",
		"cat | CRASH | sort | uniq",
		"CRASH | sort; echo done",
		"CRASH | sort && echo done",
		"CRASH | grep x || [ $? = 1 ]",
		"CRASH 2>&1 | sort",
		"CRASH 2>/dev/null | sort",
		"CRASH | sort & wait",
		"CRASH | sort &",
		"(CRASH | sort)",
		"x=$(CRASH | sort); echo $x",
		"echo \"`CRASH | sort`\"",
		"cat <<E\n\"$(CRASH | sort)\nE",
		"f() { CRASH; }; f | sort",
		"f() { CRASH || return 1; echo; }; f | sort",
		"grep() { CRASH; }; grep | sort",
		"for i in 1; do CRASH | sort; done",
		"case x in x|y) CRASH | sort;; esac",
		"while read l; do CRASH || exit 1; echo $l; done | sort",
		"{ set -e; CRASH; echo done; } | sort",
		"set -eu; { CRASH; echo done; } | sort",
		"exec 7>/dev/null; CRASH | sort",
		"false | cat",
		"missing-program | sort",
		"grep x missing-file | sort",
		"sh -c 'kill -9 $$' | sort",
		"sh -c 'kill -PIPE $$' | sort",
		"sh -c 'echo a; exit 3' | head -1",
		"CRASH | head -1",
	} {
		_, err := runCommand(t, Command{Line: strings.ReplaceAll(line, "CRASH", crashCommand)}, "a\n")
		if _, ok := errors.AsType[*stageError](err); !ok {
			t.Errorf("%q returned %v, expected a stageError", line, err)
		}
	}
}

func TestBenignStageStatusIsAccepted(t *testing.T) {
	input := strings.Repeat("a\n", 1<<20) // exceeds the capacity of the pipes
	for line, expected := range map[string]string{
		"grep nomatch | cut -f1":                     "",
		"LC_ALL=C timeout 60 grep nomatch | cut -f1": "",
		"set -e; grep nomatch | cut -f1":             "",
		"cat | grep nomatch | wc -l | tr -d ' '":     "0\n",
		"cat | head -1":                              "a\n",
		"cat | cat | head -1":                        "a\n",
		"yes | head -2":                              "y\ny\n",
		"trap '' PIPE; yes | head -1":                "y\n",
		"(trap '' PIPE; exec 2>&-; yes) | head -1":   "y\n",
		"false | cat || true":                        "",
		"{ false || [ $? = 1 ]; } | cat":             "",
		"if false | cat; then echo a; fi":            "a\n",
		"! false | grep x":                           "",

		`exec 2>/dev/null; trap "" PIPE; yes | head -1`:                 "y\n", // exits 1 without a message
		`head -1 | while read l; do [ $l = b ] && echo $l; done | sort`: "",
	} {
		if actual, err := runCommand(t, Command{Line: line}, input); err != nil || actual != expected {
			t.Errorf("%q returned %q, %v, expected %q", line, actual, err, expected)
		}
	}
}

// posixScripts succeed, and each has at least one stage.
var posixScripts = []string{
	"echo a|cat",
	"echo a |\n\n # comment | x\n cat # it's | y",
	"# first\necho a#b \\\n c | \\\n cat",
	`echo 'a|b' "c|d" e\|f "it's" '"' "\"|" | cat`,
	`echo $(echo a | cat) "$(echo "b)" | cat)" $( (echo c) | cat) | cat`,
	"echo `echo a | cat` \"`echo b | cat`\" `echo \\`echo c\\`` | cat",
	`echo $((1 | 2)) $(((1 | 4) * 2)) $(($(echo 1 | cat) + 1)) | cat`,
	`echo ${u:-a|b} "${u:-"c|d"}" ${u:-$(echo e | cat)} ${#u} $# | cat`,
	`u=a.b; echo "${u%'.b'}" "${u#*|}" | cat`,
	"cat <<E | tr a b\na | 'a\n$(echo a | cat) \"\nE\necho c | cat",
	"cat <<'E' | cat\n$(a | b) `\nE",
	"cat <<-E | cat\n\ta | b\n\tE\n",
	"cat <<E | cat\na\\\nE\nb | c\nE",
	"{ cat <<A; cat <<\\B; } | cat\na|\nA\nb|\nB",
	"echo a | cat <<E | cat\nb\nE",
	"yes | cat <<E | cat\nb\nE", // always reports SIGPIPE; the previous script only if echo runs last
	"echo $(cat <<E | cat\na)\nE\n)",
	"case a in b|a) echo a | cat;; (c|d) ;; *) echo b; esac | cat",
	"echo $(case a in a|b) echo a | cat;; esac)",
	"case a\nin\na)\necho esac\n;;\nesac | cat",
	`f() { echo "$@" | cat; }; f a b | cat`,
	"f() (echo a | cat)\nf",
	`set -- a 'b c'; printf '%s\n' "$@" | cat; for x do echo $x | cat; done`,
	"for x in do done; do echo $x; done | sort",
	"i=0; while [ $i -lt 2 ]; do i=$((i+1)); echo $i; done | cat; echo $i",
	"until true; do :; done | cat",
	"for x in 1 2; do echo $x | cat; continue; done",
	"if false; then :; elif true; then echo a | cat; else :; fi 2>&1 | cat",
	"(echo a | cat) | (cat | cat)",
	"{ echo a | cat; } | { cat; }",
	"false; echo $? | cat",
	"echo a | grep b; echo $?",
	"false || echo $? | cat && echo b",
	"set -eu; echo a | cat; echo b",
	"trap 'echo exit' EXIT; echo a | cat",
	"{ trap 'echo exit' EXIT; echo a; } | cat",
	"exec 3>&1; echo a >&3 | cat",
	"echo a >|/dev/null | cat; >/dev/null | cat",
	"x=1 | cat; echo ${x-unset}; x=2 sh -c 'echo $x' | cat",
	"exec echo a | cat; exit 0 | cat; echo b",
	"echo a | cat & wait",
	"echo { } ! if then | cat",
}

func TestInstrumentedScriptMatchesShell(t *testing.T) {
	reports, err := os.Create(filepath.Join(t.TempDir(), "reports"))
	if err != nil {
		t.Fatal(err)
	}
	defer reports.Close()
	for _, arguments := range [][]string{{shell}, {"bash", "--posix"}} {
		if _, err := exec.LookPath(arguments[0]); err != nil {
			continue
		}
		runScript := func(text string, reportFD int) string {
			cmd := exec.Command(arguments[0], append(arguments[1:], "-c", text)...)
			cmd.ExtraFiles = append(make([]*os.File, reportFD-3), reports)
			printed, err := cmd.CombinedOutput()
			if err != nil {
				t.Errorf("%s -c %q: %v\n%s", arguments[0], text, err, printed)
			}
			return string(printed)
		}
		for _, body := range posixScripts {
			for _, line := range []string{body, "{ " + body + "\n} | cat", "g() (" + body + "\n); echo \"$(g | cat)\""} {
				s := newScript(line)
				if len(s.stages) == 0 {
					t.Errorf("%q has no stages", line)
				}
				if actual, expected := runScript(s.text, s.reportFD), runScript(line, s.reportFD); actual != expected {
					t.Errorf("%s: %q printed %q, expected %q", arguments[0], line, actual, expected)
				}
			}
		}
	}
}

// FuzzNewScript checks syntax only: it never executes its input.
func FuzzNewScript(f *testing.F) {
	for _, line := range posixScripts {
		f.Add(line)
	}
	isValid := func(text string) bool { return exec.Command(shell, "-n", "-c", "\n"+text).Run() == nil }
	f.Fuzz(func(t *testing.T, line string) {
		for _, w := range splitWords(line) {
			if len(w.text) > len(line) {
				t.Errorf("word %q is longer than line %q", w.text, line)
			}
		}
		s := newScript(line)
		if len(s.stages) == 0 || !isValid(line) {
			return
		}
		if stages, ok := findStages(s.text); !ok || len(stages) != len(s.stages) || !isValid(s.text) {
			t.Errorf("%q has %d stages and became %q, with %d stages or invalid syntax", line, len(s.stages), s.text, len(stages))
		}
	})
}

func TestSplitWordsFindsNamesInAnySyntax(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "stop.txt", "", 0o666)
	for _, line := range []string{
		"python3 - <<'E'\nprint(open('stop.txt').read())\nE",
		`python3 -c 'x = 1 << 2` + "\n" + `if x: print(open("stop.txt"))'`,
		`awk 'BEGIN { while ((getline w < "stop.txt") > 0) s[w] } !($1 in s)'`,
		"x `cat stop.txt`",
		"[[ a ]] && diff - <(sort stop.txt)",
		strings.Repeat("x $(", 40) + "cat stop.txt" + strings.Repeat(")", 40),
	} {
		if actual := strings.Join(FindFiles(line), " "); !strings.HasSuffix(actual, "stop.txt") {
			t.Errorf("Files(%q) = %q, expected stop.txt", line, actual)
		}
	}
}
