package check

import (
	"fmt"
	"strings"
)

// How much of an example is shown.
const (
	maxExampleLines = 8
	maxExampleWidth = 120
)

// newFinding returns a Finding whose text is title, example and advice.
func newFinding(kind Kind, title, advice string, example ...string) *Finding {
	return &Finding{Kind: kind, Text: title + "\n" + strings.Join(example, "") + "  " + advice + "\n"}
}

// formatSection shows some lines, quoted so that their tabs and spaces can be seen.
func formatSection(heading string, lines []string) string {
	if len(lines) == 0 {
		return "  " + heading + ": nothing\n"
	}
	text := "  " + heading + ":\n"
	for _, line := range lines[:min(len(lines), maxExampleLines)] {
		text += fmt.Sprintf("    %.*q", maxExampleWidth, line)
		if len([]rune(line)) > maxExampleWidth {
			text += "..."
		}
		text += "\n"
	}
	if len(lines) > maxExampleLines {
		text += fmt.Sprintf("    and %d more\n", len(lines)-maxExampleLines)
	}
	return text
}

// formatComparison shows two outputs or, if they are long, only where they differ.
func formatComparison(headingA string, a output, headingB string, b output) string {
	if max(len(a), len(b)) > maxExampleLines {
		const only = " (omitting common lines)"
		return formatSection(headingA+only, a.subtract(b)) + formatSection(headingB+only, b.subtract(a))
	}
	return formatSection(headingA, a) + formatSection(headingB, b)
}

// formatSample shows a sample by file or, if split, by part.
func formatSample(lines []line, split bool) (text string) {
	groups := groupLines(lines, split)
	for i, group := range groups[:min(len(groups), maxExampleLines)] {
		heading := "from " + group[0].file
		if i > 0 && groups[i-1][0].file == group[0].file {
			heading = "and after a split"
		}
		var texts []string
		for _, l := range group {
			texts = append(texts, strings.TrimSuffix(l.text, "\n"))
		}
		text += formatSection(heading, texts)
	}
	if len(groups) > maxExampleLines {
		text += fmt.Sprintf("  and %d more splits\n", len(groups)-maxExampleLines)
	}
	return text
}

// formatFailure returns a placeholder for the output of a run that failed with err.
func formatFailure(err error) output {
	cause, _, _ := strings.Cut(err.Error(), "\n")
	return output{"(it fails) " + cause}
}
