package simd

// MinUnescapeSize is the input size below which [UnescapePrefix] decodes nothing.
const MinUnescapeSize = 66

// SimpleEscapes maps the byte after a backslash in a JSON string to the byte that it
// denotes, or to 0. It must not be modified.
var SimpleEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// UnescapePrefix decodes a prefix of source, the contents of a JSON string, into target.
// The prefix has no escape other than [SimpleEscapes], and no byte that must be escaped. It
// may be empty, and always is without vector instructions, so the caller needs a portable
// loop for the remainder. target[:len(source)] may be overwritten.
func UnescapePrefix(target, source []byte) (writtenSize, readSize int) {
	return unescapePrefix(target[:len(source)], source)
}
