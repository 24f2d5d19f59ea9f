package resultformat

// This file is for results that have no Go type.

// AppendCell appends text as one cell of f, which is not JSONL.
func (f Format) AppendCell(dst []byte, text string) []byte {
	w := writer{format: f}
	return w.appendCell(dst, text)
}

// GetSyntax returns what starts a header, what separates cells, and what ends a line.
func (f Format) GetSyntax() (headerPrefix, delimiter, lineEnd string) {
	switch f {
	case Text:
		return "", " ", "\n"
	case TSV:
		return "", "\t", "\n"
	case Excel:
		return "\ufeff", ",", "\r\n" // without the mark, Excel assumes a legacy code page
	}
	return "", ",", "\n"
}
