package fspath

import (
	"errors"
	"strings"
	"testing"
)

func TestURLsAreCleanedAndLiteral(t *testing.T) {
	for name, expected := range map[string]string{
		"s3://bucket": "s3://bucket", "s3://bucket/": "s3://bucket", "s3://bucket/a/./b/../c/": "s3://bucket/a/c",
		"s3://bucket/../other": "s3://bucket/other", "rclone://my remote/a+b %20?#é": "rclone://my remote/a+b %20?#é",
	} {
		if actual, err := Abs(name); actual != expected || err != nil {
			t.Errorf("Abs(%q) is %q, %v; expected %q", name, actual, err, expected)
		}
	}
	for _, name := range []string{"s3://", "s3:///key", "s3://id:secret@bucket", "rclone://remote,key=secret/a", "s3://*/key", "gs://bucket"} {
		if err := CheckLocation(name); !errors.Is(err, ErrInvalidURL) || strings.Contains(err.Error(), "secret") {
			t.Errorf("CheckLocation(%q) is %v, expected ErrInvalidURL without the credential", name, err)
		}
	}
}

func FuzzParseURL(f *testing.F) {
	f.Add("bucket/a//b/../c/")
	f.Add("bucket")
	f.Fuzz(func(t *testing.T, rest string) {
		url, err := ParseURL("s3://" + rest)
		if err != nil {
			return
		}
		if reparsed, err := ParseURL(url.String()); reparsed != url || err != nil {
			t.Errorf("%q is parsed as %v, %v; expected %v", url, reparsed, err, url)
		}
		if parent, err := ParseURL(Dir(url.String())); parent.Host != url.Host || !strings.HasPrefix(url.Key, parent.Key) || err != nil {
			t.Errorf("the parent of %q is %v, %v", url, parent, err)
		}
	})
}
