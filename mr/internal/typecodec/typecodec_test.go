package typecodec

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"
)

type sampleKey struct {
	Name   string
	signed int64
	Count  uint64
	Ratio  float64
	Flag   bool
	Hash   [4]byte
	Pair   [2]int8
	Time   time.Time
	Tail   string
}

type sampleTree struct {
	Key      sampleKey
	Weight   *float32
	Data     []byte
	Numbers  []int16
	Children []sampleTree
}

func pickOne[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// mutateKey changes one field, so that comparisons reach every field.
func mutateKey(random *rand.Rand, key sampleKey) sampleKey {
	text := pickOne(random, "", "a") + pickOne(random, "", " ", "!", "\x00", "\"", "\xff", "a", "!0", " a")
	number := pickOne(random, 0, 1, 63, 64, math.MaxUint64, 1<<63, random.Uint64()>>random.IntN(64))
	switch random.IntN(9) {
	case 0:
		key.Name = text
	case 1:
		key.signed = int64(number) * pickOne[int64](random, 1, -1)
	case 2:
		key.Count = number
	case 3:
		key.Ratio = pickOne(random, 0, math.Inf(1), math.Inf(-1), 5e-324, -5e-324, random.NormFloat64())
	case 4:
		key.Flag = !key.Flag
	case 5:
		key.Hash[random.IntN(4)] = byte(number)
	case 6:
		key.Pair[random.IntN(2)] = int8(number)
	case 7:
		key.Time = time.Unix(int64(int32(number)), random.Int64N(2)).UTC()
	case 8:
		key.Tail = text
	}
	return key
}

func compareKeys(a, b sampleKey) int {
	flagOrder := map[bool]int{true: 1}
	return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.signed, b.signed), cmp.Compare(a.Count, b.Count),
		cmp.Compare(a.Ratio, b.Ratio), cmp.Compare(flagOrder[a.Flag], flagOrder[b.Flag]), bytes.Compare(a.Hash[:], b.Hash[:]),
		slices.Compare(a.Pair[:], b.Pair[:]), a.Time.Compare(b.Time), strings.Compare(a.Tail, b.Tail))
}

func mustCompile[T any](t testing.TB, compile func(reflect.Type) (*Codec, error)) *Codec {
	codec, err := compile(reflect.TypeFor[T]())
	if err != nil {
		t.Fatal(err)
	}
	return codec
}

func encode[T any](codec *Codec, value T) []byte { return codec.Append(nil, unsafe.Pointer(&value)) }

func TestKeysRoundTripAndSortAsTheirType(t *testing.T) {
	codec, random := mustCompile[sampleKey](t, CompileKey), rand.New(rand.NewPCG(1, 2))
	var previous, decoded sampleKey
	for range 50_000 {
		key := mutateKey(random, previous)
		if err := codec.Decode(encode(codec, key), unsafe.Pointer(&decoded)); err != nil || compareKeys(key, decoded) != 0 {
			t.Fatalf("decoded %+v, %v; expected %+v", decoded, err, key)
		}
		if order, expected := bytes.Compare(encode(codec, previous), encode(codec, key)), compareKeys(previous, key); order != expected {
			t.Fatalf("%+v and %+v compare as %d, expected %d", previous, key, order, expected)
		}
		previous = key
	}
}

func TestEqualKeysHaveOneEncoding(t *testing.T) {
	codec, instant := mustCompile[sampleKey](t, CompileKey), time.Unix(1e9, 0)
	for _, pair := range [][2]sampleKey{
		{{Ratio: 0}, {Ratio: math.Copysign(0, -1)}},
		{{Ratio: math.NaN()}, {Ratio: -math.NaN()}},
		{{Time: instant.UTC()}, {Time: instant.In(time.FixedZone("", 3600))}},
	} {
		if !bytes.Equal(encode(codec, pair[0]), encode(codec, pair[1])) {
			t.Errorf("%+v and %+v have different encodings", pair[0], pair[1])
		}
	}
}

func generateTree(random *rand.Rand, depth int) sampleTree {
	tree := sampleTree{Key: mutateKey(random, sampleKey{Time: time.Unix(5, 0).In(time.FixedZone("", -1800))})}
	tree.Weight = pickOne(random, nil, new(random.Float32()))
	tree.Data = pickOne(random, nil, []byte(" \xff!"))
	for range pickOne(random, 0, minPackedLength-1, minPackedLength, 100) {
		tree.Numbers = append(tree.Numbers, int16(random.Uint32()))
	}
	tree.Children = pickOne(random, nil, []sampleTree{})
	for range random.IntN(3*depth + 1) {
		tree.Children = append(tree.Children, generateTree(random, depth-1))
	}
	return tree
}

func TestDecodedValuesStayValid(t *testing.T) {
	codec, random := mustCompile[sampleTree](t, CompileValue), rand.New(rand.NewPCG(3, 4))
	expected, decoded := make([]sampleTree, 200), make([]sampleTree, 200)
	for i := range expected {
		expected[i] = generateTree(random, 3)
		encoding := encode(codec, expected[i])
		if err := codec.Decode(encoding, unsafe.Pointer(&decoded[i])); err != nil {
			t.Fatal(err)
		}
		clear(encoding)
	}
	if !reflect.DeepEqual(decoded, expected) {
		t.Error("the decoded trees differ from the encoded ones")
	}
}

func TestLongSlicesSortAndDecodeAsUnsortedValues(t *testing.T) {
	sorted, unsorted := mustCompile[[]uint32](t, CompileSortedValue), mustCompile[[]uint32](t, CompileValue)
	lesser, greater := slices.Repeat([]uint32{1}, 2*minPackedLength), slices.Repeat([]uint32{256}, minPackedLength)
	if bytes.Compare(encode(sorted, lesser), encode(sorted, greater)) >= 0 {
		t.Error("the slices do not sort by their first element")
	}
	// Stored map output may have either encoding.
	for _, encoding := range [][]byte{encode(sorted, lesser), encode(unsorted, lesser)} {
		var decoded []uint32
		if err := unsorted.Decode(encoding, unsafe.Pointer(&decoded)); err != nil || !slices.Equal(decoded, lesser) {
			t.Errorf("%q gives %v and %v, expected %v", encoding, decoded, err, lesser)
		}
		if err := unsorted.Decode(encoding[:len(encoding)-1], unsafe.Pointer(&decoded)); !errors.Is(err, ErrCorrupt) {
			t.Errorf("got %v for a truncated encoding, expected %v", err, ErrCorrupt)
		}
	}
}

func TestEncodingIsStable(t *testing.T) {
	type value struct {
		Name  string
		Delta int
		Mean  float64
		List  []uint8
		Times []time.Duration
	}
	const expected = `a!Pb YwAzk--------!1 +b0!`
	if actual := encode(mustCompile[value](t, CompileValue), value{"a b", -4, 1, []byte{1}, []time.Duration{1}}); string(actual) != expected {
		t.Errorf("encoding %q, expected %q", actual, expected)
	}
}

func TestUnsupportedTypeNamesItsField(t *testing.T) {
	type inner struct{ Index map[string]int }
	_, valueErr := CompileValue(reflect.TypeFor[struct{ Items []inner }]())
	_, keyErr := CompileKey(reflect.TypeFor[struct{ Items []int }]())
	for path, err := range map[string]error{"value.Items[].Index": valueErr, "key.Items": keyErr} {
		if !errors.Is(err, ErrUnsupportedType) || !strings.Contains(err.Error(), path) {
			t.Errorf("error %v, expected ErrUnsupportedType for %s", err, path)
		}
	}
}

func FuzzDecode(f *testing.F) {
	codec := mustCompile[sampleTree](f, CompileValue)
	f.Add(encode(codec, generateTree(rand.New(rand.NewPCG(5, 6)), 1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second sampleTree
		if codec.Decode(data, unsafe.Pointer(&first)) != nil {
			return
		}
		canonical := encode(codec, first)
		if err := codec.Decode(canonical, unsafe.Pointer(&second)); err != nil || !bytes.Equal(encode(codec, second), canonical) {
			t.Errorf("%q does not round-trip: %v", canonical, err)
		}
	})
}
