package cli

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// AddCountFlag adds an integer flag with the lower bound minimum. Its default is *n.
func (c *Command) AddCountFlag(n *int, name string, minimum int, usage string) {
	c.Flags.Func(name, usage, func(text string) (err error) {
		*n, err = parseCount(text, minimum)
		return err
	})
	c.setDefaultText(name, strconv.Itoa(*n))
}

// AddSizeFlag adds a flag for a positive number of bytes, such as 4096, 64K or 1.5G.
func (c *Command) AddSizeFlag(bytes *int64, name string, value int64, usage string) {
	*bytes = value
	c.Flags.Func(name, usage, func(text string) (err error) {
		*bytes, err = parseSize(text)
		if n, _ := strconv.Atoi(text); err == nil && 0 < n && n < 10_000 { // the suffix M was probably omitted
			c.Log(fmt.Sprintf("-%s %d is in bytes; for megabytes, write %[2]dM", name, n))
		}
		return err
	})
	c.setDefaultText(name, formatSize(value))
}

func (c *Command) setDefaultText(name, value string) { c.Flags.Lookup(name).DefValue = value }

func parseCount(text string, minimum int) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < minimum {
		return 0, fmt.Errorf("expected an integer of at least %d", minimum)
	}
	return n, nil
}

// sizeSuffixes are the suffixes of a size, each 1024 times the one before.
var sizeSuffixes = [...]string{"", "K", "M", "G", "T"}

func parseSize(text string) (int64, error) {
	m := regexp.MustCompile(`^(\d+(?:\.\d+)?)(?:([KMGT])(?:I?B)?|B)?$`).FindStringSubmatch(strings.ToUpper(text))
	if m != nil {
		n, _ := strconv.ParseFloat(m[1], 64) // an overflow gives +Inf, which is rejected below
		n = math.Ldexp(n, 10*slices.Index(sizeSuffixes[:], m[2]))
		if 1 <= n && n < 1<<62 {
			return int64(n), nil
		}
	}
	return 0, errors.New("expected a size above zero, in bytes or with K, M, G or T, such as 64M")
}

func formatSize(n int64) string {
	unit := 0
	for ; n != 0 && n%1024 == 0 && unit < len(sizeSuffixes)-1; unit++ {
		n /= 1024
	}
	return strconv.FormatInt(n, 10) + sizeSuffixes[unit]
}
