package cmd_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// cookbookBlock matches a code block, with the name of its file if that precedes it.
var cookbookBlock = regexp.MustCompile("(?ms)(?:^`([^`\n]+)`:\n\n)?^```(\\w*)\n(.*?)^```$")

// Each block of the cookbook is a file, or a console session whose commands start with "$ ".
// All recipes share one directory.
func TestCookbookRecipesGiveTheirOutput(t *testing.T) {
	env := newTestEnvironment(t, nil)
	text, err := os.ReadFile("../docs/cookbook.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := cookbookBlock.FindAllStringSubmatch(string(text), -1)
	if fenceCount := strings.Count(string(text), "\n```"); len(blocks) == 0 || fenceCount != 2*len(blocks) {
		t.Fatalf("got %d blocks for %d fences", len(blocks), fenceCount)
	}
	for _, block := range blocks {
		switch name, language, content := block[1], block[2], block[3]; {
		case name != "":
			path := filepath.Join(env.directory, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
				t.Fatal(err)
			}
		case language == "console" && strings.HasPrefix(content, "$ "):
			for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(content, -1)[1:] {
				command, expected, _ := strings.Cut(step, "\n")
				env.expectOutput("export GOPROXY=off; "+command, expected)
			}
		default:
			t.Errorf("the block %.60q is neither a named file nor a console session", content)
		}
	}
}

func TestStagesAreRejectedWithoutBatchJob(t *testing.T) {
	env := newTestEnvironment(t, nil)
	for _, command := range []string{"mrworker -step map dedup </dev/null", "mrlive serve -addr ./socket dedup"} {
		env.startCommand("! " + command).expectExitCode(0).expectStderrOnce("the app has stages")
	}
}
