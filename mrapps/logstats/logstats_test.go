package main

import (
	"testing"

	"mapreduce/mr/app"
	"mapreduce/mr/mrtest"
)

func TestLines(t *testing.T) {
	const at = " [04/Mar/2025:09:15:02 +0100] "
	const malformed = "malformed"
	tests := []struct{ name, text, expected string }{
		{"common", `192.0.2.1 - ann` + at + `"GET /a HTTP/1.0" 200 512`, "192.0.2.1 512\n"},
		{"combined", `192.0.2.1 - -` + at + `"GET / HTTP/1.1" 200 7 "http://a.example/?q=] " "Agent/5.0 (X11; 1 2)"`, "192.0.2.1 7\n"},
		{"nginx main", `2001:db8::1 - -` + at + `"GET / HTTP/2.0" 304 0 "-" "curl" "192.0.2.9, 192.0.2.8"`, "2001:db8::1 0\n"},
		{"host name", `a.example - -` + at + `"HEAD / HTTP/1.1" 200 -`, "a.example 0\n"},
		{"Apache timeout", `c - -` + at + `"-" 408 - "-" "-"`, "c 0\n"},
		{"nginx empty request", `c - -` + at + `"" 400 0 "-" "-"`, "c 0\n"},
		{"TLS on a plain port", `c - -` + at + `"\x16\x03\x01\x02" 400 157 "-" "-"`, "c 157\n"},
		{"spaces in the request", `c - -` + at + `"GET /a b 200 9 HTTP/1.1" 400 3`, "c 3\n"},
		{"Apache quote", `c - -` + at + `"GET /\" 200 9 \" HTTP/1.1" 404 4`, "c 4\n"},
		{"Apache backslash", `c - -` + at + `"GET /\\" 400 5 "-" "-"`, "c 5\n"},
		{"nginx quote", `c - -` + at + `"GET /\x22a\x5C" 404 6`, "c 6\n"},
		{"empty user", `c - ""` + at + `"GET / HTTP/1.1" 401 8`, "c 8\n"},
		{"odd user", `c - Ann [x] \"B\"` + at + `"GET / HTTP/1.1" 401 9`, "c 9\n"},
		{"over 4 GB, twice, CRLF", `c - -` + at + "\"GET /\" 200 5000000000\r\nc - -" + at + "\"GET /\" 206 1\r\n", "c 5000000001\n"},
		{"blank", "\n \t\n", ""},

		{"error log", `2025/03/04 09:15:02 [error] 7#7: *1 open() "/a" failed (2: No such file)`, malformed},
		{"truncated in the request", `c - -` + at + `"GET /a`, malformed},
		{"truncated before the size", `c - -` + at + `"GET /" 200 `, malformed},
		{"no client", ` - -` + at + `"GET /" 200 1`, malformed},
		{"bad status", `c - -` + at + `"GET /" 2x0 1`, malformed},
		{"bad size", `c - -` + at + `"GET /" 200 12x`, malformed},
		{"negative size", `c - -` + at + `"GET /" 200 -5`, malformed},
		{"huge size", `c - -` + at + `"GET /" 200 99999999999999999999`, malformed},
	}
	a := &app.App{Map: func(t *app.Task, line []byte) error { return Map(t, line) }, Combine: Combine}
	for _, test := range tests {
		result, err := mrtest.Run(t.Context(), a, mrtest.Job{Inputs: []mrtest.Input{{Name: "log", Text: test.text}}})
		actual := result.Output
		if result.Counters["malformed lines"] > 0 {
			actual += malformed
		}
		if err != nil || actual != test.expected {
			t.Errorf("%s: got %q, %v; expected %q", test.name, actual, err, test.expected)
		}
	}
}
