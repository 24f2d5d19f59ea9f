package hadoop

import (
	"bytes"
	"cmp"
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func parseKeyCodec(separator, options string) (*KeyCodec, error) {
	settings, err := ParseSettings(map[string]string{
		keySeparatorProperty: separator, ReducesProperty: "1000",
		"mapreduce.job.output.key.comparator.class": "KeyFieldBasedComparator", "mapreduce.partition.keycomparator.options": options,
		PartitionerProperty: "KeyFieldBasedPartitioner", "mapreduce.partition.keypartitioner.options": options,
	}, true, false)
	return &settings.Keys, err
}

// The expected partitions, of 1,000, are those that Hadoop 3.4.2 computes.
func TestPartitionsMatchHadoop(t *testing.T) {
	for _, test := range []struct {
		separator, options, key       string
		fieldPartition, hashPartition int
	}{
		{"\t", "", "hello", 322, 473},
		{"\t", "", "é😀", 812, 566},
		{"\t", "-k1,1", "é\tb", 670, 688},
		{"\t", "-k2,2 -k1.2,1.3", "abcd\tef\tg", 50, 997},
		{"\t", "-k3,3", "a\tb", 0, 385},
		{".", "-k1,2", "11.12.1.2", 63, 285},
		{"::", "-k2,2", "a::bc::d", 305, 195},
		{"\t", "-n", "12", 569, 530},
	} {
		codec, err := parseKeyCodec(test.separator, test.options)
		if err != nil {
			t.Fatal(err)
		}
		for _, codec.storedPartitionCount = range []int{0, 1000} {
			if actual := codec.GetPartition(codec.AppendKey(nil, []byte(test.key)), 1000); actual != test.fieldPartition {
				t.Errorf("%+v: KeyFieldBasedPartitioner gives %d", test, actual)
			}
		}
		if actual := selectPartition(hashText([]byte(test.key)), 1000); actual != test.hashPartition {
			t.Errorf("%+v: HashPartitioner gives %d", test, actual)
		}
	}
	if actual := string(replaceInvalidUTF8([]byte("\xe4\xb8a\xed\xa0\x80\xff\xff"))); actual != "\uFFFDa\uFFFD\uFFFD\uFFFD" {
		t.Errorf("replaceInvalidUTF8 returned %q", actual)
	}
}

var numberPattern = regexp.MustCompile(`^-?\d*\.?\d*`)

// compareField is a plain comparator of the field with the given index, under modifiers.
func compareField(a, b string, index int, modifiers string) (result int) {
	getField := func(key string) (field string, exists bool) {
		fields := strings.Split(key, ",")
		if index >= len(fields) || index == len(fields)-1 && fields[index] == "" {
			return "", false
		}
		return fields[index], true
	}
	parseNumber := func(field string) *big.Rat {
		number, _ := new(big.Rat).SetString(numberPattern.FindString(field))
		return cmp.Or(number, new(big.Rat))
	}
	fieldA, existsInA := getField(a)
	fieldB, existsInB := getField(b)
	switch {
	case !existsInA || !existsInB:
		result = strings.Compare(fmt.Sprint(existsInA), fmt.Sprint(existsInB))
	case strings.Contains(modifiers, "n"):
		result = parseNumber(fieldA).Cmp(parseNumber(fieldB))
	default:
		result = strings.Compare(fieldA, fieldB)
	}
	if strings.Contains(modifiers, "r") {
		return -result
	}
	return result
}

func TestEncodedKeysSortAsAPlainComparatorDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	tokens := []string{"0", "0", "1", "9", "5", "-", ".", ",", ",", "a", "\x00", "\x01", "\xf5", "\xff", " ", strings.Repeat("7", 103)}
	generateKey := func() (key string) {
		for range random.IntN(7) {
			key += tokens[random.IntN(len(tokens))]
		}
		return key
	}
	modifiers := []string{"", "n", "r", "nr"}
	for range 200 {
		first, second := modifiers[random.IntN(4)], modifiers[random.IntN(4)]
		index := random.IntN(2)
		options := fmt.Sprintf("-k%d,%[1]d%s -k %d%s,%[3]d", index+1, first, 2-index, second)
		codec, err := parseKeyCodec(",", options)
		if err != nil {
			t.Fatal(err)
		}
		for range 200 {
			a, b := generateKey(), generateKey()
			expected := cmp.Or(compareField(a, b, index, first), compareField(a, b, 1-index, second), strings.Compare(a, b))
			if actual := bytes.Compare(codec.AppendKey(nil, []byte(a)), codec.AppendKey(nil, []byte(b))); actual != expected {
				t.Fatalf("%s: comparing %q and %q gives %d, expected %d", options, a, b, actual, expected)
			}
		}
	}
}

func FuzzKeyCodec(f *testing.F) {
	f.Add("\t", "-k1.2,2.3nr -r -k 2", "ab\t-1.5")
	f.Add("::", "-k3,2 -k9.9", "a::b::")
	f.Add(",", "-k1,", "")
	f.Fuzz(func(t *testing.T, separator, options, key string) {
		codec, err := parseKeyCodec(separator, options)
		if err != nil || strings.Contains(key, "\n") {
			return
		}
		encoded := codec.AppendKey(nil, []byte(key))
		if decoded, partition := codec.DecodeKey(encoded), codec.GetPartition(encoded, 7); string(decoded) != key || partition < 0 || partition >= 7 {
			t.Errorf("got the key %q in partition %d, expected %q in [0, 7)", decoded, partition, key)
		}
	})
}

// The expected reports are those of Hadoop 3.4.2. An empty one stands for an error.
func TestAggregate(t *testing.T) {
	for _, test := range []struct{ key, values, expected string }{
		{"LongValueSum:a:b", "+1 -4 10", "7"},
		{"longvaluemax:a:b", "-3 -7", "-3"},
		{"LongValueMin:a:b", "3 7", "3"},
		{"StringValueMax:a:b", "b ab ", "b"},
		{"StringValueMin:a:b", "b ab", "ab"},
		{"DoubleValueSum:a:b", "0.1 0.2", "0.30000000000000004"},
		{"DoubleValueSum:a:b", "1e7", "1.0E7"},
		{"DoubleValueSum:a:b", "0.00025", "2.5E-4"},
		{"DoubleValueSum:a:b", "3 4", "7.0"},
		{"UniqValueCount:a:b", "a b a", "2"},
		{"ValueHistogram:a:b", "a b\t4 a c", "3\t1\t2\t4\t2.3333333333333335\t1.247219128924647"},
		{"LongValueSum:a:b", "9223372036854775807 1", ""},
		{"LongValueSum:a:b", "1.5", ""},
		{"DoubleValueSum:a:b", "x", ""},
		{"LongValueSum", "1", ""},
		{"Average:a:b", "1", ""},
	} {
		id, report, err := Aggregate([]byte(test.key), slices.Values(bytes.Split([]byte(test.values), []byte(" "))))
		if string(report) != test.expected || (err != nil) != (test.expected == "") || err == nil && string(id) != "a:b" {
			t.Errorf("%+v: got %q, %q and %v", test, id, report, err)
		}
	}
}
