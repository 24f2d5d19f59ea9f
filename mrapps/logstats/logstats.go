// Logstats adds up the bytes sent to each client of a web server, and prints
// "client total". It reads the Common and Combined Log Formats:
//
//	client ident user [time] "request" status size ...
//
// Blank lines are ignored. Other lines that do not match this format are counted as
// "malformed lines".
//
//	mrrun logstats FILE...
package main

import "bytes"

// Task declares the engine methods that this app calls.
type Task interface {
	EmitInt(key []byte, n int64)
	Count(name string, n int64)
}

// Map emits the client and the size of one request.
func Map(t Task, line []byte) error {
	if client, size, ok := parseLogLine(line); ok {
		t.EmitInt(client, size)
	} else if len(bytes.TrimSpace(line)) > 0 {
		t.Count("malformed lines", 1)
	}
	return nil
}

// Combine adds two sizes.
func Combine(a, b int64) int64 { return a + b }

func parseLogLine(line []byte) (client []byte, size int64, ok bool) {
	space := bytes.IndexByte(line, ' ')
	if space <= 0 {
		return nil, 0, false
	}
	client, rest := line[:space], line[space:]

	// A user name can hold spaces and brackets, and Apache writes an empty one
	// as "". But only the request has an unescaped quote directly after a bracket.
	for {
		quote := bytes.IndexByte(rest, '"')
		if quote < 0 {
			return nil, 0, false
		}
		found := quote >= 2 && string(rest[quote-2:quote]) == "] "
		if rest = rest[quote+1:]; found {
			break
		}
	}

	rest = skipQuotedString(rest) // " 200 2326 ..."
	if len(rest) < len(" 200 0") || rest[0] != ' ' || rest[4] != ' ' ||
		!isDigit(rest[1]) || !isDigit(rest[2]) || !isDigit(rest[3]) {
		return nil, 0, false
	}
	size, ok = parseSize(rest[5:])
	return client, size, ok
}

// skipQuotedString returns the suffix of s after its first unescaped quote, or nil.
// Apache escapes with \" and \\ in a request; nginx writes \x22 and \x5C.
func skipQuotedString(s []byte) []byte {
	for {
		quote := bytes.IndexByte(s, '"')
		if quote < 0 {
			return nil
		}
		escaped := false
		for i := quote - 1; i >= 0 && s[i] == '\\'; i-- {
			escaped = !escaped
		}
		if s = s[quote+1:]; !escaped {
			return s
		}
	}
}

// parseSize reads the first field of s, which is not empty: a number, or "-"
// for no bytes.
func parseSize(s []byte) (size int64, ok bool) {
	const maxDigits = 18 // always fit in an int64
	end := 0
	for ; end < len(s) && end < maxDigits && isDigit(s[end]); end++ {
		size = size*10 + int64(s[end]-'0')
	}
	if s[0] == '-' {
		end = 1
	}
	return size, end > 0 && (end == len(s) || s[end] == ' ' || s[end] == '\t')
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func main() {}
