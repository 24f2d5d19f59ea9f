package executor

// The encoded keys and values of a typed app may hold any byte. In the Streaming protocol,
// each byte that is not printable ASCII becomes a marker and two hexadecimal digits. That
// preserves byte order, and a tab sorts before all of it, so sorted lines are in key order.

import "encoding/hex"

const (
	lowMarker  = 0x1f // for the bytes up to it
	highMarker = 0x7f // for the bytes from it on
)

func appendEscaped(dst, field []byte) []byte {
	for i, b := range field {
		if marker := min(max(b, lowMarker), highMarker); marker == lowMarker || marker == highMarker {
			dst = hex.AppendEncode(append(dst, marker), field[i:i+1])
		} else {
			dst = append(dst, b)
		}
	}
	return dst
}

// unescapeField reverses appendEscaped in place. A marker without two digits is kept.
func unescapeField(field []byte) []byte {
	size := 0
	for i := 0; i < len(field); i, size = i+1, size+1 {
		if field[size] = field[i]; (field[i] == lowMarker || field[i] == highMarker) && i+2 < len(field) {
			if _, err := hex.Decode(field[size:], field[i+1:i+3]); err == nil {
				i += 2
			}
		}
	}
	return field[:size]
}
