package cache

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
)

const secretName = "secret"

// openMAC returns GMAC keyed with the secret of the cache in dir. The secret is the
// target of a symbolic link, whose creation is atomic and succeeds for only one of
// several concurrent jobs. If it is lost, all entries are misses.
func openMAC(dir string) (cipher.AEAD, error) {
	path := filepath.Join(dir, secretName)
	symlinkErr := os.Symlink(rand.Text(), path)
	secret, err := os.Readlink(path)
	if err != nil && symlinkErr != nil && !errors.Is(symlinkErr, fs.ErrExist) {
		return nil, symlinkErr
	} else if err != nil {
		return nil, err
	}
	key := sha256.Sum256([]byte(secret))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCM(block)
}

// A Hasher computes a [ComputeKey] from the bytes written to it and the boundaries between
// writes.
//
// A job whose maps are all hits spends most of its time hashing its input. So each write
// is first reduced to a tag by GMAC, which is several times as fast as SHA-256 (see
// BenchmarkHasher), and SHA-256 hashes only the tags. Without knowledge of the secret,
// two writes of up to 1 MiB collide with a probability below 2^-111. The nonce can be
// constant because no tag is ever revealed.
type Hasher struct {
	mac        cipher.AEAD
	tags       hash.Hash
	onProgress func() error

	nonce [12]byte
	tag   [16]byte
}

// NewHasher returns a hasher that calls tick for each write, and returns its error.
func (c *Cache) NewHasher(onProgress func() error) *Hasher {
	return &Hasher{mac: c.mac, tags: sha256.New(), onProgress: onProgress}
}

// Write implements io.Writer.
func (h *Hasher) Write(p []byte) (int, error) {
	h.tags.Write(h.mac.Seal(h.tag[:0], h.nonce[:], nil, p))
	return len(p), h.onProgress()
}

// ComputeKey returns the key of the writes so far.
func (h *Hasher) ComputeKey() Key { return Key(h.tags.Sum(nil)) }
