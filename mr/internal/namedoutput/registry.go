package namedoutput

import "sync"

// A Registry tracks the named outputs of a job's committed packs, so that a conflict between
// two tasks is found when the second commits. The zero value is empty. It is safe for concurrent use.
type Registry struct {
	mu      sync.Mutex
	entries map[string]registryEntry // by name
}

type registryEntry struct {
	schema    Schema
	packCount int
}

// AddPack returns an error if a name of pack has another schema already, or exceeds [MaxNames].
func (r *Registry) AddPack(pack Pack) error { return r.countPack(pack, +1) }

// RemovePack reverses a successful call of AddPack.
func (r *Registry) RemovePack(pack Pack) { _ = r.countPack(pack, -1) }

func (r *Registry) countPack(pack Pack, sign int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries == nil {
		r.entries = map[string]registryEntry{}
	}
	for schema, names := range pack.Names {
		for _, name := range names {
			entry, exists := r.entries[name]
			switch packCount := entry.packCount + sign; {
			case exists && entry.schema != schema:
				return newTypeMismatchError(name, entry.schema, schema)
			case !exists && len(r.entries) == MaxNames:
				return newTooManyNamesError(name)
			case packCount > 0:
				r.entries[name] = registryEntry{schema, packCount}
			default:
				delete(r.entries, name)
			}
		}
	}
	return nil
}
