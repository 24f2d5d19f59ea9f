package cache

import (
	"crypto/sha256"

	"mapreduce/mr/internal/taskresult"
)

// An entry's origin is the run that stored it. An alias says that two origins were
// found to compute the same. It is an entry without files, so it is evicted like
// any other, which only costs a later job one more verification.

// maxAliasChain bounds the resolution of aliases that concurrent jobs have made cyclic.
const maxAliasChain = 16

func getAliasKey(origin string) Key { return sha256.Sum256([]byte("origin " + origin)) }

// ResolveOrigin returns the origin that represents origin and all that were merged with it.
func (c *Cache) ResolveOrigin(origin string) string {
	for range maxAliasChain {
		alias, exists := c.Load(getAliasKey(origin), func(*taskresult.Commit) bool { return true }, Files{})
		if !exists {
			break
		}
		origin = alias.Origin
	}
	return origin
}

// MergeOrigin makes target the representative of origin.
func (c *Cache) MergeOrigin(origin, target string) error {
	return c.Store(getAliasKey(origin), taskresult.Commit{Origin: target}, Files{})
}
