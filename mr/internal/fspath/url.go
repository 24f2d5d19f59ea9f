package fspath

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// The schemes of remote paths.
const (
	S3Scheme     = "s3"     // s3://BUCKET/KEY
	RcloneScheme = "rclone" // rclone://REMOTE/PATH
)

// ErrInvalidURL means that a URL names no bucket or remote.
var ErrInvalidURL = errors.New("invalid URL, expected s3://BUCKET/PATH or rclone://REMOTE/PATH")

// A URL is a remote path. Its text is literal: % is not an escape, and ? and # are not delimiters.
type URL struct {
	Scheme string
	Host   string // the bucket or the remote
	Key    string // clean, without a leading or trailing slash; empty for the root
}

// IsURL reports whether name is a remote path.
func IsURL(name string) bool {
	return strings.HasPrefix(name, S3Scheme+"://") || strings.HasPrefix(name, RcloneScheme+"://")
}

// ParseURL parses name, for which [IsURL] is true. The host cannot hold credentials or rclone
// options, and an error does not repeat it.
func ParseURL(name string) (URL, error) {
	scheme, rest, _ := strings.Cut(name, "://")
	host, key, _ := strings.Cut(rest, "/")
	if host == "" || strings.ContainsAny(host, `:,"'[]*?{`) {
		return URL{}, fmt.Errorf("%w: the bucket or remote must be a plain name, without credentials, options or wildcards", ErrInvalidURL)
	}
	return URL{scheme, host, path.Clean("/" + key)[1:]}, nil
}

func (u URL) String() string {
	return strings.TrimSuffix(u.Scheme+"://"+u.Host+"/"+u.Key, "/")
}

// CheckLocation returns [ErrInvalidURL] if name has the form of a URL, but not of a supported one.
func CheckLocation(name string) error {
	if IsURL(name) {
		_, err := ParseURL(name)
		return err
	}
	if scheme := regexp.MustCompile(`^[a-z][a-z0-9]*://`).FindString(name); scheme != "" {
		return fmt.Errorf("%w: the scheme is %s", ErrInvalidURL, scheme)
	}
	return nil
}

// Dir is filepath.Dir for a clean path or URL. The parent of a bucket is that bucket.
func Dir(name string) string {
	if !IsURL(name) {
		return filepath.Dir(name)
	}
	if strings.Count(name, "/") == 2 {
		return name
	}
	return name[:strings.LastIndexByte(name, '/')]
}
