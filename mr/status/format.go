package status

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// FormatBytes formats a size in decimal units, such as "999 B", "3.3 MB" or "643 MB".
func FormatBytes(n int64) string {
	if n < 1000 {
		return fmt.Sprintf("%d B", n)
	}
	size, unit := float64(n)/1000, 0
	for ; size >= 999.5; unit++ {
		size /= 1000
	}
	if size < 9.95 {
		return fmt.Sprintf("%.1f %cB", size, "kMGTPE"[unit])
	}
	return fmt.Sprintf("%.0f %cB", size, "kMGTPE"[unit])
}

// formatWholeSeconds formats whole seconds in at most two units.
func formatWholeSeconds(seconds float64) string {
	switch s := int(math.Round(seconds)); {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	default:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	}
}

// formatDuration is formatWholeSeconds, but with two decimals below one minute.
func formatDuration(seconds float64) string {
	if seconds < 60 {
		return fmt.Sprintf("%.2fs", seconds)
	}
	return formatWholeSeconds(seconds)
}

func formatPercent(fraction float64) string { return fmt.Sprintf("%.0f%%", 100*fraction) }

// formatCount formats a count with commas between thousands.
func formatCount(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", formatCount(n/1000), n%1000)
}

func formatQuantity(n int, singular, pluralForm string) string {
	if n == 1 {
		return "1 " + singular
	}
	return formatCount(n) + " " + pluralForm
}

// removeColorCodes removes the SGR sequences of ECMA-48, with which commands color their messages.
func removeColorCodes(text string) string {
	parts := strings.Split(text, "\x1b[")
	for i, part := range parts[1:] {
		var isColor bool
		if parts[i+1], isColor = strings.CutPrefix(strings.TrimLeft(part, "0123456789;:"), "m"); !isColor {
			parts[i+1] = "\x1b[" + part
		}
	}
	return strings.Join(parts, "")
}

// escapeNonGraphic replaces invalid UTF-8 and non-graphic runes in s, except the runes
// in keep, by Go escape sequences.
func escapeNonGraphic(s string, keep ...rune) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		text := s[:size]
		if r == utf8.RuneError && size == 1 || !strconv.IsGraphic(r) && !strings.ContainsRune(string(keep), r) {
			quoted := strconv.Quote(text)
			text = quoted[1 : len(quoted)-1]
		}
		b.WriteString(text)
		s = s[size:]
	}
	return b.String()
}
