package main

// This file turns the links into the dataset Graph. Pages are hashed into blocks and numbered
// within their block, so a task holds the names of only one block in memory.

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"iter"

	"mapreduce/mr"
)

const (
	blockCount = 256
	// maxLinksPerTile bounds the links that numberSources buffers for each block.
	maxLinksPerTile = 1024
	// maxLinksPerPage, times the pages of a block, bounds the links of a Part in Graph.
	maxLinksPerPage = 16
)

// A Part describes either the pages of a block, or some links to them.
type Part struct {
	Block      int
	HasLinks   bool     // the pages sort first
	LinkCounts []uint32 // of each page
	Sources    []uint32 // of each link: the page's number times blockCount, plus its block
	Targets    []uint32 // of each link: the page's number
	Names      []byte   // of each page or, until Targets is set, of each target; each ends in a space
}

func getBlock(page []byte) int { return int(crc32.Checksum(page, castagnoliTable) % blockCount) }

var castagnoliTable = crc32.MakeTable(crc32.Castagnoli)

// parseLink emits "FROM TO" under the block of FROM, unless line is blank or a comment.
func parseLink(line []byte, emit func(int, []byte)) error {
	separatorCount, separator := 0, 0
	for index, character := range line {
		if int8(character) <= ' ' { // whitespace, or not ASCII
			separatorCount, separator = separatorCount+1, index
		}
	}
	if separatorCount == 1 && 0 < separator && separator < len(line)-1 && line[0] != '#' && (line[separator] == ' ' || line[separator] == '\t') {
		line[separator] = ' '
		emit(getBlock(line[:separator]), line)
		return nil
	}
	switch fields := bytes.Fields(line); {
	case len(fields) == 2 && fields[0][0] != '#':
		emit(getBlock(fields[0]), bytes.Join(fields, []byte{' '}))
	case len(fields) > 0 && fields[0][0] != '#':
		return fmt.Errorf("link has %d fields, expected 2: FROM TO", len(fields))
	}
	return nil
}

// A dictionary numbers the pages of a block in the order of their first occurrence.
type dictionary struct {
	pages   Part
	numbers map[string]uint32
}

func (d *dictionary) getNumber(name []byte) uint32 {
	number, exists := d.numbers[string(name)]
	if !exists {
		number = uint32(len(d.numbers))
		d.numbers[string(name)] = number
		d.pages.Names, d.pages.LinkCounts = append(append(d.pages.Names, name...), ' '), append(d.pages.LinkCounts, 0)
	}
	return number
}

// numberSources emits the pages of a block that have links, and those links by the block of their target.
func numberSources(block int, links iter.Seq[[]byte], emit func(Part)) error {
	d := dictionary{Part{Block: block}, map[string]uint32{}}
	var tiles [blockCount]Part
	emitTile := func(targetBlock int) {
		if tile := &tiles[targetBlock]; len(tile.Sources) > 0 {
			emit(Part{Block: targetBlock, HasLinks: true, Sources: tile.Sources, Names: tile.Names})
			tile.Sources, tile.Names = tile.Sources[:0], tile.Names[:0]
		}
	}
	for link := range links {
		source, target, _ := bytes.Cut(link, []byte{' '})
		number, targetBlock := d.getNumber(source), getBlock(target)
		d.pages.LinkCounts[number]++
		tile := &tiles[targetBlock]
		tile.Sources, tile.Names = append(tile.Sources, number*blockCount+uint32(block)), append(append(tile.Names, target...), ' ')
		if len(tile.Sources) == maxLinksPerTile {
			emitTile(targetBlock)
		}
	}
	if limit := 1 << 32 / blockCount; len(d.numbers) > limit {
		return fmt.Errorf("block %d has %d pages with links, expected at most %d", block, len(d.numbers), limit)
	}
	for targetBlock := range blockCount {
		emitTile(targetBlock)
	}
	emit(d.pages)
	return nil
}

func groupByBlock(part *Part, emit func(int, Part)) error {
	emit(part.Block, *part)
	return nil
}

// numberTargets emits all pages of a block, and the links to them.
func numberTargets(t *mr.Task, block int, parts iter.Seq[Part], emit func(Part)) error {
	d, links := dictionary{Part{Block: block}, map[string]uint32{}}, Part{Block: block, HasLinks: true}
	for part := range parts {
		for names := part.Names; len(names) > 0; {
			var name []byte
			name, names, _ = bytes.Cut(names, []byte{' '})
			if number := d.getNumber(name); part.HasLinks {
				links.Targets = append(links.Targets, number)
			}
		}
		copy(d.pages.LinkCounts, part.LinkCounts)
		if links.Sources = append(links.Sources, part.Sources...); len(links.Sources) > maxLinksPerPage*max(len(d.numbers), maxLinksPerTile) {
			emit(links)
			links.Sources, links.Targets = links.Sources[:0], links.Targets[:0]
		}
	}
	t.Count("pages", int64(len(d.numbers)))
	emit(links)
	emit(d.pages)
	return nil
}
