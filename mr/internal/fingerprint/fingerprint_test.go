package fingerprint

import (
	"testing"

	"mapreduce/mr/internal/digest"
)

// The expected digests are from a journal that the first release wrote.
func TestDigestsOfVersion1(t *testing.T) {
	sideInputs := []SideInput{{"any/directory/side.txt", digest.Sprintf("side\n")}}
	actual := New(DigestCode("", "cat", "", "test -e go || sleep 20; cat"), map[string]string{"p": "1"}, FormatSideInputs(sideInputs, ""))
	expected := Fingerprint{"2234476a15cb107188783ded12b73028", "15b19991a19e8d154ce6beba1bf9dd15", "ac2f49e804a5261f57532e35b044fa4f"}
	if actual != expected {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

func TestCompareReturnsFirstDifference(t *testing.T) {
	for other, expected := range map[Fingerprint]Difference{
		{}: Equal, {"x", "x", "x"}: CodeDiffers, {"", "x", "x"}: ParamsDiffer, {"", "", "x"}: SideInputsDiffer,
	} {
		if actual := Compare(Fingerprint{}, other); actual != expected {
			t.Errorf("%v: got %q, expected %q", other, actual, expected)
		}
	}
}
