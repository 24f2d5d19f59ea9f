package scalar

import (
	"encoding/binary"
	"strings"
	"time"
)

// A DateOrder determines the meaning of a numeric date that ends with the year.
type DateOrder uint8

const (
	// UnknownOrder reads the day first if points separate the numbers. Otherwise
	// it accepts only a date that has one valid interpretation.
	UnknownOrder DateOrder = iota
	// DayFirst reads 01/02/2024 as 1 February.
	DayFirst
	// MonthFirst reads 01/02/2024 as 2 January.
	MonthFirst
)

// A TimeParser parses dates and times, and caches their time zones. The zero value is ready for use.
type TimeParser struct{ zones map[int]*time.Location }

// ParseCell parses a date, optionally followed by a time of day and a zone
// (UTC by default). The year has four digits. These forms are examples:
//
//	2024-12-31  2024/12/31  20241231  31.12.2024  12/31/2024  31-Dec-2024  December 31, 2024
//	T23:59:59.5Z  23:59  11:59:59 PM  23:59:59+01  23:59:59 +0100  23:59:59 UTC
func (p *TimeParser) ParseCell(cell []byte, order DateOrder) (time.Time, error) {
	s := timeScanner{text: cell}
	year, month, day, err := s.scanDate(order)
	if err != nil {
		return time.Time{}, err
	}
	var clock time.Duration
	offset := 0
	if !s.isAtEnd() {
		s.require(s.skipByte('T') || s.skipAny(", "))
		clock = s.scanClock()
		offset = s.scanZoneOffset()
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if s.hasFailed || !s.isAtEnd() || month < 1 || month > 12 || day < 1 || day > 28 && date.Day() != day {
		return time.Time{}, ErrNotTime
	}
	if offset == 0 && clock == 0 {
		return date, nil
	} else if offset == 0 {
		return date.Add(clock), nil
	}
	return date.Add(clock - time.Duration(offset)*time.Second).In(p.getZone(offset)), nil
}

func (p *TimeParser) getZone(offset int) *time.Location {
	if p.zones[offset] == nil {
		if p.zones == nil {
			p.zones = map[int]*time.Location{}
		}
		p.zones[offset] = time.FixedZone("", offset)
	}
	return p.zones[offset]
}

// A timeScanner is a cursor in a cell. A syntax error sets hasFailed.
type timeScanner struct {
	text      []byte
	position  int
	hasFailed bool
}

func (s *timeScanner) isAtEnd() bool { return s.position == len(s.text) }

func (s *timeScanner) require(condition bool) { s.hasFailed = s.hasFailed || !condition }

func (s *timeScanner) skipByte(b byte) bool {
	if s.position < len(s.text) && s.text[s.position] == b {
		s.position++
		return true
	}
	return false
}

// skipAny skips the bytes that are in set, and reports whether there were any.
func (s *timeScanner) skipAny(set string) bool {
	start := s.position
	for !s.isAtEnd() && strings.IndexByte(set, s.text[s.position]) >= 0 {
		s.position++
	}
	return s.position > start
}

// skipWord skips word, in any case, if the text continues with it.
func (s *timeScanner) skipWord(word string) bool {
	end := s.position + len(word)
	if end > len(s.text) || !strings.EqualFold(viewAsString(s.text[s.position:end]), word) {
		return false
	}
	s.position = end
	return true
}

func (s *timeScanner) scanNumber() (value, digitCount int) {
	start := s.position
	number, end := scanDigits(s.text, start, 0)
	s.position = end
	return int(number), end - start
}

// scanBoundedNumber scans a number of minDigits to 2 digits that is at most maximum.
func (s *timeScanner) scanBoundedNumber(minDigits, maximum int) int {
	value, digitCount := s.scanNumber()
	s.require(minDigits <= digitCount && digitCount <= 2 && value <= maximum)
	return value
}

// scanDatePart scans a number, or an English month name, whose digitCount is 0.
func (s *timeScanner) scanDatePart() (value, digitCount int) {
	if value, digitCount = s.scanNumber(); digitCount > 0 {
		return value, digitCount
	}
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); s.skipWord(name) || month == time.September && s.skipWord("Sept") || s.skipWord(name[:3]) {
			return int(month), 0
		}
	}
	s.hasFailed = true
	return 0, 0
}

func (s *timeScanner) skipDateSeparator() {
	s.require(s.skipByte('-') || s.skipByte('/') || s.skipAny("., "))
}

func (s *timeScanner) scanDate(order DateOrder) (year, month, day int, err error) {
	if text := s.text; len(text) >= len("2024-12-31") && text[4] == '-' && text[7] == '-' { // the common form
		word := uint64(binary.LittleEndian.Uint32(text)) | uint64(binary.LittleEndian.Uint16(text[5:]))<<32 | uint64(binary.LittleEndian.Uint16(text[8:]))<<48
		if digits, ok := ParseShortDigits(word, 8); ok {
			s.position = len("2024-12-31")
			return int(digits / 10000), int(digits / 100 % 100), int(digits % 100), nil
		}
	}
	first, firstDigits := s.scanDatePart()
	if firstDigits == len("20241231") {
		return first / 10000, first / 100 % 100, first % 100, nil
	}
	if order == UnknownOrder && !s.isAtEnd() && s.text[s.position] == '.' {
		order = DayFirst
	}
	s.skipDateSeparator()
	second, secondDigits := s.scanDatePart()
	s.skipDateSeparator()
	third, thirdDigits := s.scanNumber()
	switch {
	case s.hasFailed || secondDigits > 2:
		return 0, 0, 0, ErrNotTime
	case firstDigits == 4 && thirdDigits <= 2:
		return first, second, third, nil
	case firstDigits > 2 || thirdDigits != 4 || firstDigits+secondDigits == 0 || first == 0 || second == 0:
		return 0, 0, 0, ErrNotTime
	case firstDigits == 0:
		return third, first, second, nil
	case secondDigits == 0 || order == DayFirst || order == UnknownOrder && first > 12:
		return third, second, first, nil
	case order == MonthFirst || second > 12 || first == second:
		return third, first, second, nil
	}
	return 0, 0, 0, ErrAmbiguousDate
}

// scanClock scans a time of day, and returns the duration since midnight.
func (s *timeScanner) scanClock() time.Duration {
	hour := s.scanBoundedNumber(1, 23)
	s.require(s.skipByte(':'))
	seconds, nanoseconds := 60*s.scanBoundedNumber(2, 59), 0
	if s.skipByte(':') {
		seconds += s.scanBoundedNumber(2, 59)
		if s.skipByte('.') || s.skipByte(',') {
			start := s.position
			_, digitCount := s.scanNumber()
			s.require(digitCount > 0)
			digitCount = min(digitCount, 9)
			fraction, _ := scanDigits(s.text[:start+digitCount], start, 0)
			nanoseconds = int(fraction) * int(powersOfTen[9-digitCount])
		}
	}
	if len(s.text)-s.position >= len("PM") {
		_ = s.skipByte(' ') || s.text[s.position] > 0x7F && s.skipWord("\u202f")
		if isAfternoon := s.skipWord("PM"); isAfternoon || s.skipWord("AM") {
			s.require(1 <= hour && hour <= 12)
			if hour %= 12; isAfternoon {
				hour += 12
			}
			s.skipByte(' ')
		}
	}
	return time.Duration(3600*hour+seconds)*time.Second + time.Duration(nanoseconds)
}

// scanZoneOffset scans an optional time zone, and returns its seconds east of UTC.
func (s *timeScanner) scanZoneOffset() int {
	if s.isAtEnd() || s.skipByte('Z') {
		return 0
	}
	_ = s.skipWord("UTC") || s.skipWord("GMT")
	sign := 1
	if s.skipByte('-') {
		sign = -1
	} else if !s.skipByte('+') {
		return 0
	}
	hours, digitCount := s.scanNumber()
	minutes := 0
	if digitCount == 4 {
		hours, minutes = hours/100, hours%100
	} else if s.require(digitCount == 1 || digitCount == 2); s.skipByte(':') {
		minutes = s.scanBoundedNumber(2, 59)
	}
	s.require(hours <= 23 && minutes <= 59)
	return sign * (3600*hours + 60*minutes)
}
