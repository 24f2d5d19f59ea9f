// Neardup removes near-duplicates from JSON Lines, by MinHash over the word 5-grams of "text". Documents
// that agree in any of -param bands=14 bands of -param rows=8 hashes are connected. It keeps the first
// of each component, and lists the others with their survivor in the named output "duplicates".
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc64"
	"iter"
	"math/bits"
	"slices"
	"strconv"
	"unicode"
)

type Task interface {
	GetRecordID() int64
	Param(name string) string
	Count(name string, n int64)
	EmitTo(name string, result any)
}

type Driver interface {
	RunStage(name string)
	GetCounter(stage, name string) int64
}

// Drive alternates the large-star and small-star steps of Kiveris et al., "Connected Components
// in MapReduce and Beyond", until every edge leads to the first document of its component.
func Drive(d Driver) error {
	d.RunStage("Edges")
	for movedCount := int64(1); movedCount > 0; {
		d.RunStage("Large")
		d.RunStage("Small")
		movedCount = d.GetCounter("Large", "moved edges") + d.GetCounter("Small", "moved edges")
	}
	d.RunStage("Duplicates")
	d.RunStage("Keep")
	return nil
}

const p, q = 0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93 // odd multipliers for hashing
var bandCount, rowCount int
var asciiHashes [128]uint64

func Setup(t Task) error {
	for r := range asciiHashes {
		asciiHashes[r] = hashRune(rune(r))
	}
	bandCount, _ = strconv.Atoi(cmp.Or(t.Param("bands"), "14"))
	rowCount, _ = strconv.Atoi(cmp.Or(t.Param("rows"), "8"))
	if min(bandCount, rowCount) < 1 || max(bandCount, rowCount) > 1000 {
		return fmt.Errorf("-param bands is %q and rows is %q, expected integers from 1 to 1000", t.Param("bands"), t.Param("rows"))
	}
	return nil
}

type Document struct {
	ID   json.RawMessage
	Text *string `mr:"lossless"`
	Line []byte  `mr:"record"`
}

func (d *Document) validateLine() error {
	if d.Text == nil || !bytes.HasPrefix(bytes.TrimSpace(d.Line), []byte("{")) || bytes.IndexByte(d.Line, '\n') >= 0 {
		return fmt.Errorf(`expected a JSON object on one line, with a string "text"`)
	}
	return nil
}

type Node struct {
	RecordID int64
	Name     string // the document's "id", or else its record ID
}
type Edge struct{ Later, Earlier Node }

func EdgesMap(t Task, document *Document, emit func(uint64, Node)) error {
	if err := document.validateLine(); err != nil {
		return err
	}
	node := Node{t.GetRecordID(), cmp.Or(string(document.ID), strconv.FormatInt(t.GetRecordID(), 10))}
	_ = json.Unmarshal(document.ID, &node.Name) // unquotes a string; any other value stays JSON
	minimums := computeMinHashes(hashShingles(*document.Text, make([]uint64, 0, 2048)))
	for band := range bandCount {
		key := uint64(band)
		for _, minimum := range minimums[band*rowCount:][:rowCount] {
			key = mixBits(key) + minimum
		}
		emit(key, node)
	}
	return nil
}

// hashRune returns a hash of a rune of a word, in any case, whose top bit is set. For any other rune it returns 0.
func hashRune(r rune) uint64 {
	if unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) {
		return mixBits(uint64(unicode.ToLower(r))) | 1<<63
	}
	return 0
}

// hashShingles hashes each 5 consecutive words, or all words of a shorter text. It may return a part of the zeroed buffer.
func hashShingles(text string, buffer []uint64) []uint64 {
	words := slices.Grow(buffer, len(text)/2+6)[:len(text)/2+6]
	var wordCount, word, previous uint64
	for _, r := range text { // without a branch at the end of a word
		letter := asciiHashes[r&127]
		if r > 127 {
			letter = hashRune(r)
		}
		words[wordCount], wordCount = word, wordCount+(previous&^letter)>>63
		word, previous = (word*9+letter)&uint64(int64(letter)>>63), letter
	}
	if words[wordCount], wordCount = word, wordCount+previous>>63; wordCount == 0 {
		return []uint64{crc64.Checksum([]byte(text), crc64.MakeTable(crc64.ECMA))}
	}
	for i := range max(wordCount, 5) - 4 {
		words[i] = (((words[i]*q+words[i+1])*q+words[i+2])*q+words[i+3])*q + words[i+4]
	}
	return words[:max(wordCount, 5)-4]
}

// computeMinHashes follows Dahlgaard et al., "Fast Similarity Sketching": in each round, each
// shingle competes for one minimum, and earlier rounds win. Few rounds fill all minimums.
func computeMinHashes(shingles []uint64) []uint64 {
	minimums := slices.Repeat([]uint64{1 << 63}, bandCount*rowCount)
	for round, emptyCount := uint64(0), len(minimums); emptyCount > 0; round++ {
		for _, shingle := range shingles {
			hash := mixBits(shingle + round*q)
			minimum := &minimums[uint64(uint32(hash))*uint64(len(minimums))>>32]
			emptyCount -= int(*minimum >> 63)
			*minimum = min(*minimum, round<<40|hash>>24)
		}
	}
	return minimums
}

func mixBits(x uint64) uint64 {
	high, low := bits.Mul64(x^q, p)
	return high ^ low
}

// linkToMinimum links each of the ascending nodes above lowerBound, once, to the least of nodes and minimum.
func linkToMinimum(minimum Node, lowerBound int64, nodes iter.Seq[Node], emit func(Edge)) (_ Node, edgeCount int64) {
	for node := range nodes {
		if node.RecordID <= minimum.RecordID {
			minimum = node
		} else if node.RecordID > lowerBound {
			emit(Edge{node, minimum})
			lowerBound, edgeCount = node.RecordID, edgeCount+1
		}
	}
	return minimum, edgeCount
}

func EdgesReduce(_ uint64, nodes iter.Seq[Node], emit func(Edge)) error {
	linkToMinimum(Node{RecordID: 1<<63 - 1}, -1, nodes, emit)
	return nil
}

const LargeOutput, SmallOutput, KeepExcept = "Edges", "Edges", "Duplicates"
const LargeSortValues, SmallSortValues = true, true

func LargeMapEdges(e *Edge, emit func(Node, Node)) error {
	emit(e.Earlier, e.Later)
	return SmallMapEdges(e, emit)
}

func LargeReduce(t Task, node Node, neighbors iter.Seq[Node], emit func(Edge)) error {
	if minimum, edgeCount := linkToMinimum(node, node.RecordID, neighbors, emit); minimum != node {
		t.Count("moved edges", edgeCount)
	}
	return nil
}

func SmallMapEdges(e *Edge, emit func(Node, Node)) error { emit(e.Later, e.Earlier); return nil }

func SmallReduce(t Task, node Node, earlier iter.Seq[Node], emit func(Edge)) error {
	minimum, edgeCount := linkToMinimum(node, -1, earlier, emit)
	t.Count("moved edges", edgeCount)
	emit(Edge{node, minimum})
	return nil
}

func DuplicatesMapEdges(t Task, e *Edge, emit func(int64)) error {
	t.EmitTo("duplicates", struct{ Duplicate, Survivor string }{e.Later.Name, e.Earlier.Name})
	emit(e.Later.RecordID)
	return nil
}

func KeepMap(document *Document, emit func([]byte)) error {
	emit(document.Line) // an error discards it
	return document.validateLine()
}

func main() {}
