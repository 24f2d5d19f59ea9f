package hadoop

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A keySpec is one -k option: a range of a key, and its order. Fields and bytes count from 1.
type keySpec struct {
	startField, startByte int
	endField, endByte     int // 0 for the end of the key, and for the end of the field
	isNumeric, isReversed bool
}

// keyFields select the parts of a key that a comparator or a partitioner reads.
type keyFields struct {
	specs     []keySpec
	separator []byte
}

// parseKeySpecs parses options such as "-k1,1 -k 2.3nr". The words -n, -r and -nr apply to
// each spec that has neither letter, or to the whole key. Hadoop ignores all other words.
func parseKeySpecs(options string) (specs []keySpec, _ error) {
	if options == "" {
		return nil, nil
	}
	wholeKey := keySpec{startField: 1, startByte: 1}
	for words := strings.Fields(options); len(words) > 0; words = words[1:] {
		word := words[0]
		if word == "-k" && len(words) > 1 {
			words = words[1:]
			word += words[0]
		}
		if word == "-n" || word == "-r" || word == "-nr" {
			wholeKey.addModifiers(word)
		} else if text, isSpec := strings.CutPrefix(word, "-k"); isSpec && text != "" {
			spec, err := parseKeySpec(text)
			if err != nil {
				return nil, err
			}
			specs = append(specs, spec)
		}
	}
	if len(specs) == 0 {
		return []keySpec{wholeKey}, nil
	}
	for i, spec := range specs {
		if !spec.isNumeric && !spec.isReversed {
			specs[i].isNumeric, specs[i].isReversed = wholeKey.isNumeric, wholeKey.isReversed
		}
	}
	return specs, nil
}

func parseKeySpec(text string) (keySpec, error) {
	match := regexp.MustCompile(`^(\d{1,9})(?:\.([1-9]\d{0,8}))?[nr]*(?:,(\d{1,9})(?:\.(\d{1,9}))?[nr]*)?$`).FindStringSubmatch(text)
	if match == nil {
		return keySpec{}, fmt.Errorf("invalid key -k%s, expected -kFIELD[.BYTE][n][r][,FIELD[.BYTE][n][r]]", text)
	}
	parseGroup := func(index int) int {
		number, _ := strconv.Atoi(match[index]) // an absent group is 0
		return number
	}
	spec := keySpec{startField: max(parseGroup(1), 1), startByte: max(parseGroup(2), 1), endField: parseGroup(3), endByte: parseGroup(4)}
	spec.addModifiers(text)
	return spec, nil
}

func (s *keySpec) addModifiers(text string) {
	s.isNumeric = s.isNumeric || strings.Contains(text, "n")
	s.isReversed = s.isReversed || strings.Contains(text, "r")
}

// selectRange returns the bytes of key that spec selects. exists is false if they would
// start beyond the last byte.
func (f *keyFields) selectRange(key []byte, spec *keySpec) (part []byte, exists bool) {
	start, _, exists := f.locateField(key, spec.startField)
	if start += spec.startByte - 1; !exists || start >= len(key) {
		return nil, false
	}
	end := len(key)
	if spec.endField > 0 {
		if offset, length, exists := f.locateField(key, spec.endField); exists && spec.endByte > 0 {
			end = min(end, offset+spec.endByte)
		} else if exists {
			end = min(end, offset+length)
		}
	}
	return key[start:max(start, end)], true
}

// locateField returns the position of the field with the given number. Hadoop measures a
// field from the second byte of the preceding separator, and yet adds the whole separator
// to the offset. Partitions match only if that is reproduced for longer separators.
func (f *keyFields) locateField(key []byte, number int) (offset, length int, exists bool) {
	for ; ; number-- {
		length = -1
		if len(f.separator) > 0 {
			length = bytes.Index(key, f.separator)
		}
		switch {
		case length < 0:
			return offset, len(key), number == 1
		case number == 1:
			return offset, length, true
		}
		offset, key = offset+length+len(f.separator), key[length+1:]
	}
}
