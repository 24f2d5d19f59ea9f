package cmd_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A worker stays within 1.5 times -memory plus three times the longest record.
func TestPeakMemoryWithLongLines(t *testing.T) {
	if isRaceEnabled() {
		t.Skip("the race detector's shadow memory is resident too")
	}
	const memoryBudget, lineLength = 64 << 20, 15 << 20
	const maxPeakMemory = memoryBudget*3/2 + 3*lineLength
	for name, filler := range map[string]string{"control bytes": "\x01", "invalid UTF-8": "\xfe", "plain bytes": "x"} {
		t.Run(name, func(t *testing.T) {
			suffix := strings.Repeat(filler, lineLength-1) + "\n"
			env := newTestEnvironment(t, map[string]string{"in": "3" + suffix + "1" + suffix + "2" + suffix + "0" + suffix})
			env.expectOutput("sort in > expected", "")
			for _, arguments := range []string{"sort", "-reduces 1 sort", "-reduces 1 -mapper cat -reducer cat", "-reduces 0 -mapper cat"} {
				env.expectOutput(fmt.Sprintf(`mrrun -workers 2 -memory %d -overwrite -out out %s in
					cat out/mr-out-* | tr -d '\t' | sort | cmp - expected`, memoryBudget, arguments), "")
				var summary struct {
					PeakMemory int64 `json:"peak_memory"`
				}
				content, err := os.ReadFile(filepath.Join(env.directory, "out", "_SUCCESS"))
				if err == nil {
					err = json.Unmarshal(content, &summary)
				}
				if err != nil || summary.PeakMemory < lineLength || summary.PeakMemory > maxPeakMemory {
					t.Errorf("mrrun %s: peak_memory is %d, expected %d to %d; error %v", arguments, summary.PeakMemory, lineLength, maxPeakMemory, err)
				}
			}
		})
	}
}
