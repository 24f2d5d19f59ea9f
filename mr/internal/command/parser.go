package command

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A stage is a command of a pipeline other than the last, whose exit status the
// shell discards.
type stage struct {
	start, end int // offsets in the command line
	// isPredicate means that status 1 is an answer ("no match", "false") and not
	// an error. The parse methods return this property of what they consumed.
	isPredicate bool
}

var (
	listTerminators = []string{"}", "then", "elif", "else", "fi", "do", "done", "esac"}
	// predicatePrograms use status 1 for an answer, or do not use it.
	predicatePrograms = []string{"[", "test", "diff", "cmp", "expr", "read", "echo", "printf", ":", "true", "break", "continue"}
	// wrapperPrograms run their arguments as a command, and exit with its status.
	wrapperPrograms = []string{"command", "env", "exec", "nice", "nohup", "setsid", "stdbuf", "time", "timeout", "busybox", "git"}
	// wrapperArgument matches an assignment, an option, a number or a duration.
	wrapperArgument = regexp.MustCompile(`^(\w+=|-|[\d.]+[smhd]?$)`)
	errexitOption   = regexp.MustCompile(`^(-[a-zA-Z]*e|errexit$)`)
)

// findStages returns the stages of line whose failure is an error: all but those in
// a condition, after !, or before `|| true`. ok is false if line is not POSIX syntax.
func findStages(line string) (_ []stage, ok bool) {
	p := parser{text: line, functions: make(map[string]bool)}
	if p.parseList(); p.invalid || !p.isAtEnd() {
		return nil, false
	}
	return p.stages, true
}

func (p *parser) parseList() (isPredicate bool) {
	for isPredicate = true; ; {
		p.skipNewlines()
		if p.isAtEnd() || p.peekOperator(")") || p.peekOperator(";;") || slices.Contains(listTerminators, p.peekKeyword()) {
			return isPredicate
		}
		// Under set -e, any command of the list may determine its status.
		isPredicate = p.parseAndOr() && (isPredicate || !p.hasErrexit)
		if !p.peekOperator(";;") && !p.acceptOperator(";") {
			p.acceptOperator("&")
		}
	}
}

// parseCondition parses a list whose status the script itself tests.
func (p *parser) parseCondition() {
	stageCount := len(p.stages)
	p.parseList()
	p.stages = p.stages[:stageCount]
}

func (p *parser) parseAndOr() (isPredicate bool) {
	stageCount := len(p.stages)
	for isPredicate = p.parsePipeline(); ; {
		switch {
		case p.acceptOperator("&&"):
			p.skipNewlines()
			isPredicate = p.parsePipeline() && isPredicate
		case p.acceptOperator("||"):
			p.skipNewlines()
			if handler := p.peekKeyword(); handler == "true" || handler == ":" {
				p.stages = p.stages[:stageCount]
			}
			isPredicate = p.parsePipeline()
		default:
			return isPredicate
		}
	}
}

func (p *parser) parsePipeline() (isPredicate bool) {
	stageCount, isNegated := len(p.stages), p.acceptKeyword("!")
	for {
		p.skipBlanks()
		start, exitCount := p.offset, p.exitCount
		isPredicate = p.parseCommand()
		end := p.tokenEnd
		if p.peekOperator("||") || !p.acceptOperator("|") {
			break
		}
		p.stages = append(p.stages, stage{start, end, isPredicate && p.exitCount == exitCount})
		p.exitCount = exitCount // an exit ends only its stage
		p.skipNewlines()
	}
	if isNegated {
		p.stages = p.stages[:stageCount]
	}
	return isPredicate || isNegated
}

func (p *parser) parseCommand() (isPredicate bool) {
	switch {
	case p.acceptOperator("("):
		isPredicate = p.parseList()
		p.requireToken(p.acceptOperator(")"))
	case p.acceptKeyword("{"):
		isPredicate = p.parseList()
		p.requireToken(p.acceptKeyword("}"))
	case p.acceptKeyword("if"):
		isPredicate = p.parseIf()
	case p.acceptKeyword("while"), p.acceptKeyword("until"):
		p.parseCondition()
		isPredicate = p.parseLoopBody()
	case p.acceptKeyword("for"):
		p.skipWord("for")
		if p.skipNewlines(); p.acceptKeyword("in") {
			for p.skipWord("for") {
			}
		}
		p.acceptOperator(";")
		isPredicate = p.parseLoopBody()
	case p.acceptKeyword("case"):
		isPredicate = p.parseCase()
	case p.acceptKeyword("[["): // an extension, in which | is not a pipe
		p.rejectText()
	default:
		return p.parseSimpleCommand()
	}
	for p.acceptRedirection() {
	}
	return isPredicate
}

func (p *parser) parseIf() (isPredicate bool) {
	isPredicate = true
	for hasBranch := true; hasBranch; hasBranch = p.acceptKeyword("elif") {
		p.parseCondition()
		p.requireToken(p.acceptKeyword("then"))
		isPredicate = p.parseList() && isPredicate
	}
	if p.acceptKeyword("else") {
		isPredicate = p.parseList() && isPredicate
	}
	p.requireToken(p.acceptKeyword("fi"))
	return isPredicate
}

func (p *parser) parseLoopBody() (isPredicate bool) {
	p.skipNewlines()
	p.requireToken(p.acceptKeyword("do"))
	isPredicate = p.parseList()
	p.requireToken(p.acceptKeyword("done"))
	return isPredicate
}

func (p *parser) parseCase() (isPredicate bool) {
	p.skipWord("case")
	p.skipNewlines()
	p.requireToken(p.acceptKeyword("in"))
	isPredicate = true
	for p.skipNewlines(); !p.invalid && !p.acceptKeyword("esac"); p.skipNewlines() {
		p.acceptOperator("(")
		for p.skipWord("case") && p.acceptOperator("|") {
		}
		p.requireToken(p.acceptOperator(")"))
		isPredicate = p.parseList() && isPredicate
		p.acceptOperator(";;")
	}
	return isPredicate
}

// parseSimpleCommand also parses a function definition.
func (p *parser) parseSimpleCommand() (isPredicate bool) {
	var words []string
	start, firstWord := p.offset, ""
	for {
		if p.acceptRedirection() {
			continue
		}
		text, found := p.acceptWord(firstWord)
		if !found {
			break
		}
		if words = append(words, text); firstWord == "" && text != "exec" {
			firstWord = text
		}
	}
	p.requireToken(p.tokenEnd > start)
	if len(words) == 1 && p.acceptOperator("(") {
		p.requireToken(p.acceptOperator(")"))
		p.skipNewlines()
		exitCount := p.exitCount
		p.functions[words[0]] = p.parseCommand() && p.exitCount == exitCount
		return true
	}
	program := findProgram(words)
	switch {
	case program == "set":
		p.hasErrexit = p.hasErrexit || slices.ContainsFunc(words, errexitOption.MatchString)
		return true
	case (program == "exit" || program == "return") && words[len(words)-1] != "0":
		p.exitCount++
	}
	if isPredicate, isFunction := p.functions[program]; isFunction {
		return isPredicate
	}
	// In `crash || [ $? = 1 ]`, status 1 of the test stands for the crash.
	return isGrep(program) || slices.Contains(predicatePrograms, program) && !slices.Contains(words, "$?")
}

// findProgram returns the base name of the program that determines the exit status
// of a command with the given words, or ":" if there is none.
func findProgram(words []string) string {
	for _, text := range words {
		name := filepath.Base(text)
		if !wrapperArgument.MatchString(text) && !slices.Contains(wrapperPrograms, name) {
			return name
		}
	}
	return ":"
}

// isGrep reports whether program exits 1 when no line matches.
func isGrep(program string) bool {
	name := filepath.Base(program)
	return strings.HasSuffix(name, "grep") || name == "rg"
}
