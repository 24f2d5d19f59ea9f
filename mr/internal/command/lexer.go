package command

import (
	"cmp"
	"strings"
)

// A parser finds the words and pipelines in POSIX shell text. This file has its lexical
// half (XCU 2.2 to 2.7), and parser.go the grammar (XCU 2.10).
type parser struct {
	text        string
	offset      int
	tokenEnd    int // the offset after the last word or operator
	invalid     bool
	errorOffset int // where the text was first rejected

	hereDocuments []hereDocument  // whose bodies start after the next newline
	functions     map[string]bool // by name: whether the body is a predicate
	hasErrexit    bool            // set -e has occurred
	exitCount     int             // of the exit and return commands so far

	stages []stage
	words  []word
}

type hereDocument struct {
	delimiter string
	stripTabs bool
	isQuoted  bool // the body has no expansions
}

const metacharacters = " \t\n|&;()<>"

// rejectText marks the text as invalid, and skips the rest, which ends all loops.
func (p *parser) rejectText() {
	if !p.invalid {
		p.invalid, p.errorOffset = true, p.offset
	}
	p.offset = len(p.text)
}

func (p *parser) isAtEnd() bool { return p.offset >= len(p.text) }

func (p *parser) getRest() string { return p.text[min(p.offset, len(p.text)):] }

// skipPrefix consumes prefix if it is next.
func (p *parser) skipPrefix(prefix string) bool {
	found := strings.HasPrefix(p.getRest(), prefix)
	if found {
		p.offset += len(prefix)
	}
	return found
}

// skipBlanks consumes blanks, line continuations and a comment.
func (p *parser) skipBlanks() {
	for p.skipPrefix(" ") || p.skipPrefix("\t") || p.skipPrefix("\\\n") {
	}
	if p.skipPrefix("#") {
		comment, _, _ := strings.Cut(p.getRest(), "\n")
		p.offset += len(comment)
		p.words = append(p.words, word{text: comment}) // in another language, it may be code
	}
}

// skipNewlines consumes blank lines, and the here-documents that follow them.
func (p *parser) skipNewlines() {
	for p.skipBlanks(); p.skipPrefix("\n"); p.skipBlanks() {
		for _, document := range p.hereDocuments {
			p.parseHereDocument(document)
		}
		p.hereDocuments = nil
	}
}

// parseHereDocument consumes the body of document and its delimiter line.
func (p *parser) parseHereDocument(document hereDocument) {
	start, end := p.offset, p.offset
	isContinued := false
	for line := range strings.Lines(p.getRest()) {
		p.offset += len(line)
		if line = strings.TrimSuffix(line, "\n"); document.stripTabs {
			line = strings.TrimLeft(line, "\t")
		}
		if line == document.delimiter && !isContinued {
			break
		}
		backslashCount := len(line) - len(strings.TrimRight(line, `\`))
		end, isContinued = p.offset, !document.isQuoted && backslashCount%2 == 1
	}
	p.words = append(p.words, word{text: p.text[start:end]})
	if document.isQuoted {
		return
	}
	p.parseRange(start, end, func(body *parser) {
		for !body.isAtEnd() {
			body.skipUntil(`"`, true)
			body.skipPrefix(`"`) // an ordinary character here
		}
	})
}

// parseRange calls parse, which must consume all of p.text[start:end], and keeps
// the stages and words that it finds.
func (p *parser) parseRange(start, end int, parse func(body *parser)) {
	body := parser{text: p.text[:end], offset: start, functions: p.functions, hasErrexit: p.hasErrexit}
	parse(&body)
	p.requireToken(body.isAtEnd() && !body.invalid)
	p.stages, p.words = append(p.stages, body.stages...), append(p.words, body.words...)
}

func (p *parser) peekOperator(operator string) bool {
	p.skipBlanks()
	return strings.HasPrefix(p.getRest(), operator)
}

func (p *parser) acceptOperator(operator string) bool {
	found := p.peekOperator(operator)
	if found {
		p.offset += len(operator)
		p.tokenEnd = p.offset
	}
	return found
}

// peekKeyword returns the text up to the next metacharacter.
func (p *parser) peekKeyword() string {
	p.skipBlanks()
	rest := p.getRest()
	if end := strings.IndexAny(rest, metacharacters); end >= 0 {
		return strings.TrimSuffix(rest[:end], `\`) // of a line continuation
	}
	return rest
}

func (p *parser) acceptKeyword(keyword string) bool {
	return p.peekKeyword() == keyword && p.acceptOperator(keyword)
}

// requireToken rejects the text unless the expected token was accepted.
func (p *parser) requireToken(accepted bool) {
	if !accepted {
		p.rejectText()
	}
}

// acceptRedirection consumes a redirection, if one is next.
func (p *parser) acceptRedirection() bool {
	p.skipBlanks()
	rest := strings.TrimLeft(p.getRest(), "0123456789")
	for _, operator := range []string{"<<-", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">"} {
		if strings.HasPrefix(rest, operator) {
			p.offset = len(p.text) - len(rest) + len(operator)
			rawText := p.readRawWord()
			p.requireToken(rawText != "")
			target := unquoteWord(rawText)
			if strings.HasPrefix(operator, "<<") {
				p.hereDocuments = append(p.hereDocuments, hereDocument{target.text, operator == "<<-", target.text != rawText})
			} else {
				target.isOutput = strings.Contains(operator, ">")
				p.words = append(p.words, target)
			}
			return true
		}
	}
	return false
}

// acceptWord consumes and records a word of program, unless an operator is next.
// If program is "", the word is the program.
func (p *parser) acceptWord(program string) (text string, found bool) {
	rawText := p.readRawWord()
	if rawText == "" {
		return "", false
	}
	w := unquoteWord(rawText)
	w.program = cmp.Or(program, w.text)
	p.words = append(p.words, w)
	return w.text, true
}

// skipWord is acceptWord for a word whose text does not affect the parse.
func (p *parser) skipWord(program string) (found bool) {
	_, found = p.acceptWord(program)
	return found
}

// readRawWord returns the next word with its quotes, or "" if an operator is next.
func (p *parser) readRawWord() string {
	p.skipBlanks()
	start := p.offset
	p.skipUntil(metacharacters, false)
	if p.offset > start {
		p.tokenEnd = p.offset
	}
	return p.text[start:p.offset]
}

// skipUntil advances to the first of delimiters that is outside quotes and
// expansions, and parses the command substitutions before it.
func (p *parser) skipUntil(delimiters string, inDoubleQuotes bool) {
	for !p.isAtEnd() && strings.IndexByte(delimiters, p.text[p.offset]) < 0 {
		switch {
		case p.skipPrefix(`\`):
			p.offset = min(p.offset+1, len(p.text))
		case !inDoubleQuotes && p.skipPrefix("'"):
			quoted, _, _ := strings.Cut(p.getRest(), "'")
			p.offset += len(quoted)
			p.requireToken(p.skipPrefix("'"))
		case p.skipPrefix(`"`):
			p.skipUntil(`"`, true)
			p.requireToken(p.skipPrefix(`"`))
		case p.skipPrefix("${"):
			p.skipUntil("}", inDoubleQuotes)
			p.requireToken(p.skipPrefix("}"))
		case p.skipPrefix("$(("):
			p.skipArithmetic()
		case p.skipPrefix("$("):
			outerDocuments := p.hereDocuments
			p.hereDocuments = nil
			p.parseList()
			p.requireToken(p.skipPrefix(")"))
			p.hereDocuments = outerDocuments
		case p.skipPrefix("`"):
			p.parseBackquotes()
		default:
			p.offset++
		}
	}
}

// skipArithmetic consumes the rest of $((...)).
func (p *parser) skipArithmetic() {
	for depth := 2; depth > 0 && !p.invalid; {
		if p.skipUntil("()", true); p.skipPrefix("(") {
			depth++
		} else {
			p.requireToken(p.skipPrefix(")"))
			depth--
		}
	}
}

// parseBackquotes consumes the rest of `...`. The shell removes the backslash of
// \\, \`, \$ and \" before it parses the body, so a body with those is only skipped.
func (p *parser) parseBackquotes() {
	start, hasEscapes := p.offset, false
	for !p.isAtEnd() && p.text[p.offset] != '`' {
		if p.skipPrefix(`\`) && !p.isAtEnd() {
			hasEscapes = hasEscapes || strings.IndexByte("\\`$\"", p.text[p.offset]) >= 0
		}
		p.offset = min(p.offset+1, len(p.text))
	}
	end := p.offset
	if p.requireToken(p.skipPrefix("`")); !hasEscapes {
		p.parseRange(start, end, func(body *parser) { body.parseList() })
	}
}
