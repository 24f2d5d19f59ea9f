package pyvalue

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"
)

func decodeValue(data []byte) ([]byte, error) {
	var d Decoder
	d.Reset(data)
	return d.ReadValue()
}

// FuzzDecoder checks that any data is either rejected, or survives a round trip.
func FuzzDecoder(f *testing.F) {
	for _, seed := range []string{
		"\xa9\x02\xa9\x02\xda\x01a\xfa\x03b !r\x02\x00\x00\x00\xe9\x01\x00\x00\x00NNNNNNNNNNNNNNNNNN", // references
		"{z\x01k[\x03\x00\x00\x00TFg\x00\x00\x00\x00\x00\x00\xf8\xbf0",
		"(\x02\x00\x00\x00l\xfb\xff\xff\xff\x01\x00\x02\x00\x03\x00\x04\x00\x05\x00s\x02\x00\x00\x00\xff\x00",
		"\xdb\x01\x00\x00\x00r\x00\x00\x00\x00", // a list that holds itself
		"\xf2\x00\x00\x00\x00",                  // a reference to itself
		"{.i\x00\x00\x00\x00z\x01aN0",           // a record marker
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		d := Decoder{RestoreRecord: func(int) []byte { return []byte("{z\x01aTz\x01bF0") }}
		d.Reset(data)
		d.ReadItem()
		d.Reset(data)
		encoded, err := d.ReadValue()
		if err != nil {
			if !errors.Is(err, ErrMalformed) && !errors.Is(err, ErrInvalidItem) {
				t.Fatalf("unexpected error %v", err)
			}
			return
		}
		var e Encoder
		e.AddEncoded(encoded)
		if again, err := decodeValue(e.Data); err != nil || !bytes.Equal(again, encoded) {
			t.Fatalf("got %q and %v after a round trip, expected %q", again, err, encoded)
		}
	})
}

// FuzzReader checks that corrupt map output, which is read before its checksum is known, causes no panic.
func FuzzReader(f *testing.F) {
	f.Add([]byte("tsa!`b A1~k---------- dsk l#  "), []byte("S00000019"))
	f.Add([]byte("l"), []byte("l"))
	f.Add([]byte("\x00A1A1}:3"), []byte("\x00\x00:0"))
	f.Fuzz(func(t *testing.T, a, b []byte) {
		var e Encoder
		if e.AddEncoded(a); len(e.Data) == 0 || FormatRepr(a) == "" {
			t.Errorf("%q has no marshalled form or no repr", a)
		}
		(&PairCodec{SortsValues: true}).DecodePair(a, b)
		for _, name := range []string{"add", "min", "max"} {
			NewCombineFunc(name)(bytes.Clone(a), b)
		}
	})
}

func TestAdditionOfNaturalNumbers(t *testing.T) {
	add, random := NewCombineFunc("add"), rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		a, b := random.Int64N(1e18)>>random.IntN(60), random.Int64N(1e18)>>random.IntN(60)
		expected := appendDecimal(nil, strconv.AppendInt(nil, a+b, 10))
		if actual, err := add(AppendInt(nil, a), AppendInt(nil, b)); err != nil || !bytes.Equal(actual, expected) {
			t.Fatalf("%d + %d is %q with error %v, expected %q", a, b, actual, err, expected)
		}
	}
}

func FuzzNumberOrder(f *testing.F) {
	f.Add(int64(1<<53+1), uint8(0), float64(1<<53))
	f.Add(int64(-10), uint8(70), -1e22)
	f.Add(int64(math.MinInt64), uint8(0), -0.5)
	f.Fuzz(func(t *testing.T, mantissa int64, shift uint8, x float64) {
		if math.IsNaN(x) {
			return
		}
		n := new(big.Int).Lsh(big.NewInt(mantissa), uint(shift))
		var e Encoder
		e.AddBigInt(n)
		encodedInt, err := decodeValue(e.Data)
		expected := cmp.Or(new(big.Float).SetInt(n).Cmp(big.NewFloat(x)), -1) // an int precedes an equal float
		if actual := bytes.Compare(encodedInt, appendFloat(nil, x)); err != nil || actual != expected {
			t.Errorf("comparing %v with %v gives %d and %v, expected %d", n, x, actual, err, expected)
		}
	})
}
