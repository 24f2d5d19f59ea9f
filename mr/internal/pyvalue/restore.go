package pyvalue

import "bytes"

// AddRecordMarker adds the first item of a dict that has only some keys of a record. Where the
// app yields that dict, [Decoder.RestoreRecord] gets index, and the result is as if the app had
// had all keys. The item's key is Ellipsis, which is no valid key otherwise.
func (e *Encoder) AddRecordMarker(index int) {
	e.Data = append(e.Data, codeEllipsis)
	e.addHeader(codeInt, index)
}

// A restorer has the state of appendRestoredRecord.
type restorer struct {
	decoder Decoder // for the whole record, whose dicts may have a key several times
	partial []byte
	items   []dictItem // of the partial dict
}

// A dictItem is a key and a value, encoded as elements of a container.
type dictItem struct{ key, value []byte }

// readDictItems appends to dst and to items those of the dict whose start has been read.
func (d *Decoder) readDictItems(dst []byte, items *[]dictItem, depth int) []byte {
	for code := d.readCode(); code != codeNull && d.checkDepth(depth); code = d.readCode() {
		start := len(dst)
		dst = d.appendObject(dst, code, depth)
		middle := len(dst)
		dst = d.appendNext(dst, depth)
		*items = append(*items, dictItem{dst[start:middle], dst[middle:]})
	}
	return dst
}

// appendRestoredRecord appends the dict whose next item is a record marker: the items of the whole
// record, updated with those of the dict.
func (d *Decoder) appendRestoredRecord(dst []byte, depth int) []byte {
	d.takeBytes(1)
	var marshalled []byte
	if d.readCode() == codeInt {
		marshalled = d.RestoreRecord(d.readInt32())
	}
	if marshalled == nil {
		d.recordError(ErrMalformed)
		return dst
	}
	if d.restorer == nil {
		d.restorer = &restorer{decoder: Decoder{mergesKeys: true}}
	}
	r, restoreRecord := d.restorer, d.RestoreRecord
	d.RestoreRecord, r.items = nil, r.items[:0] // a marker within the dict is an error
	r.partial = d.readDictItems(r.partial[:0], &r.items, depth)
	d.RestoreRecord = restoreRecord

	r.decoder.Reset(marshalled[1:])
	if dst = r.decoder.appendMergedDict(dst, r.items, depth); r.decoder.err != nil {
		d.recordError(r.decoder.err)
	}
	return dst
}

// appendMergedDict appends the result of assigning to a dict the items of the one whose start has
// been read, and then updates.
func (d *Decoder) appendMergedDict(dst []byte, updates []dictItem, depth int) []byte {
	dst = append(dst, tagDict)
	start, stackSize := len(dst), len(d.itemStack)
	dst = d.readDictItems(dst, &d.itemStack, depth)
	d.itemStack = append(d.itemStack, updates...)
	items := d.itemStack[stackSize:]
	if merged := mergeItems(items); len(merged) < len(items) || len(updates) > 0 {
		d.merged = d.merged[:0]
		for _, item := range merged {
			d.merged = append(append(d.merged, item.key...), item.value...)
		}
		dst = append(dst[:start], d.merged...)
	}
	d.itemStack = d.itemStack[:stackSize]
	return append(dst, terminator)
}

// mergeItems keeps, in place, the first position and the last value of each key.
func mergeItems(items []dictItem) []dictItem {
	const maxSearchedCount = 32
	var indexes map[string]int
	if len(items) > maxSearchedCount {
		indexes = make(map[string]int, len(items))
	}
	merged := items[:0]
	for _, item := range items {
		index, exists := indexes[string(item.key)]
		if indexes != nil && !exists {
			index, indexes[string(item.key)] = len(merged), len(merged)
		}
		for index < len(merged) && !bytes.Equal(merged[index].key, item.key) {
			index++
		}
		if index == len(merged) {
			merged = append(merged, item)
		}
		merged[index].value = item.value
	}
	return merged
}
