package command

import "strings"

// A word is an argument or redirection target without its quotes, the body of a
// here-document, or a comment.
type word struct {
	text      string
	isPattern bool   // it has a *, ? or [ outside quotes
	program   string // the first word of its simple command, if it is an argument
	isOutput  bool   // it is the target of >
}

// splitWords returns the words of text, including those in command substitutions.
// It continues after a syntax error, so text may be in another language.
func splitWords(text string) (words []word) {
	for offset := 0; offset < len(text); {
		p := parser{text: text, offset: offset, functions: make(map[string]bool)}
		p.parseList()
		p.rejectText() // sets errorOffset, unless an earlier error has
		words, offset = append(words, p.words...), max(p.errorOffset, offset+1)
	}
	return words
}

// unquoteWord performs quote removal (XCU 2.6.7) on rawText.
func unquoteWord(rawText string) (w word) {
	var text []byte
	var openQuote byte
	for i := 0; i < len(rawText); i++ {
		switch c := rawText[i]; {
		case c == '\\' && i+1 < len(rawText) && (openQuote == 0 || openQuote == '"' && strings.IndexByte("\"\\$`\n", rawText[i+1]) >= 0):
			if i++; rawText[i] != '\n' {
				text = append(text, rawText[i])
			}
		case openQuote != 0 && c == openQuote:
			openQuote = 0
		case openQuote == 0 && (c == '"' || c == '\''):
			openQuote = c
		default:
			text = append(text, c)
			w.isPattern = w.isPattern || openQuote == 0 && strings.IndexByte("*?[", c) >= 0
		}
	}
	w.text = string(text)
	return w
}
