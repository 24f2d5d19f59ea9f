// Package rows decodes CSV, JSON Lines and JSON arrays of objects into values of
// a Go struct type.
//
// [Compile] a [Schema] once for the type, call [Detect] once for each file, and
// keep one [Decoder] for each worker. Input is UTF-8 without a byte-order mark.
//
// # JSON
//
// A record gives the same value as json.Unmarshal into a zero row. Values that
// no field declares are checked only for balanced quotes, braces and brackets.
// A record must be an object. Blank lines are skipped. A time.Time also accepts
// forms such as "2024-12-31" and "2024-12-31 23:59:59", in UTC. A string field of
// the row with the tag mr:"lossless" keeps invalid UTF-8 and unpaired surrogates.
//
// # CSV
//
// The format is RFC 4180, with LF or CRLF, extended as follows:
//   - The header is the first row that has a column for every field, under a
//     comma, semicolon, tab or bar, or the delimiter of a first line "sep=X".
//     Case, whitespace and underscores in names are ignored.
//   - Rows of only delimiters and whitespace, and empty cells after the last column, are skipped.
//   - Spaces outside quotes at either end of a cell are removed. A quote inside an unquoted cell is data.
//   - An empty cell is nil in a pointer field, but "" is an empty string in a
//     *string. It is an error in a number, bool or time.Time field.
//   - Numbers may have thousands separators and, unless the delimiter is a comma,
//     a decimal comma. 1,234 is then ambiguous, as is 1.234 under a semicolon.
//     The field tags mr:"decimal=point" and mr:"decimal=comma" select the mark.
//   - Dates have the forms of scalar.TimeParser. 01/02/2024 is ambiguous without
//     the field tag mr:"date=dmy" or mr:"date=mdy".
//   - A struct, slice, array or map field reads its cell as JSON. A []byte or
//     an interface field gets the cell's text.
//
// # Splitting a file
//
// A record boundary is an offset from which a Decoder can start: Layout.DataOffset,
// the offset after an LF that ends a record or blank row and, in a JSON array,
// the offset after a comma between elements or of the closing bracket.
//
// The split [start, end) decodes from the first boundary at or after start, with
// end as its limit. The split that contains the end of the file uses [NoLimit].
// For CSV and arrays that boundary is known only to the previous split, as the
// offset at which its decoder was done, so [GuessRecordStart] predicts it. A
// task that started from a wrong guess must be discarded with its errors and rerun.
package rows
