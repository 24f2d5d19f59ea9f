package batch

import (
	"reflect"
	"unsafe"

	"mapreduce/mr/internal/rows/schema"
)

const (
	// textChunkSize is small, since one retained string keeps its whole chunk alive.
	textChunkSize = 16 << 10
	// valueChunkSize is the size of a chunk of pointer targets or slice elements.
	valueChunkSize = 4 << 10
	// ShortTextSize is the number of bytes that CopyShortString reads and may write.
	ShortTextSize = 32
)

// An Arena allocates from garbage-collected chunks, and never reuses memory
// that it has returned. Values are allocated in arrays of their own type, so
// the collector sees their pointers.
type Arena struct {
	text     unsafe.Pointer // the current chunk of strings
	textUsed int
	textSize int
	// regions has, for each schema.Type.Index, a stack of unused regions. It
	// holds more than one only for a recursive type.
	regions [][]Region
}

// A Region is an array of Capacity zero values.
type Region struct {
	Base     unsafe.Pointer
	Capacity int
}

// AllocateRegion returns a new array of capacity zero values of type t.
func AllocateRegion(t *schema.Type, capacity int) Region {
	return Region{reflect.MakeSlice(reflect.SliceOf(t.Reflect), capacity, capacity).UnsafePointer(), capacity}
}

// DropPrefix returns r without its first count values of type t.
func (r Region) DropPrefix(t *schema.Type, count int) Region {
	if count >= r.Capacity {
		return Region{} // a pointer past the end would be invalid
	}
	return Region{unsafe.Add(r.Base, uintptr(count)*t.Size), r.Capacity - count}
}

// AcquireRegion returns a nonempty region of type t. The caller passes the
// part that it did not write to ReleaseRegion.
func (a *Arena) AcquireRegion(t *schema.Type) Region {
	stack := &a.regions[t.Index]
	if top := len(*stack) - 1; top >= 0 {
		region := (*stack)[top]
		*stack = (*stack)[:top]
		return region
	}
	return AllocateRegion(t, max(valueChunkSize/max(int(t.Size), 1), 4))
}

// ReleaseRegion makes the unused region available to AcquireRegion.
func (a *Arena) ReleaseRegion(t *schema.Type, region Region) {
	if region.Capacity > 0 {
		a.regions[t.Index] = append(a.regions[t.Index], region)
	}
}

// Dereference returns the pointer stored at slot, after allocating a zero
// value of type target for it if it is nil.
func (a *Arena) Dereference(slot unsafe.Pointer, target *schema.Type) unsafe.Pointer {
	pointer := (*unsafe.Pointer)(slot)
	if *pointer == nil {
		region := a.AcquireRegion(target)
		a.ReleaseRegion(target, region.DropPrefix(target, 1))
		*pointer = region.Base
	}
	return *pointer
}

// LocateField returns the address of field in the struct at base. It allocates
// the targets of embedded pointers that are nil.
func (a *Arena) LocateField(base unsafe.Pointer, field *schema.Field) unsafe.Pointer {
	for _, embedded := range field.Embedded {
		base = a.Dereference(unsafe.Add(base, embedded.Offset), embedded.Target)
	}
	return unsafe.Add(base, field.Offset)
}

// ReserveText returns a writable buffer of size bytes, with ShortTextSize bytes
// of spare capacity. It is valid until the next call, except for the prefix
// passed to CommitText.
func (a *Arena) ReserveText(size int) []byte {
	capacity := size + ShortTextSize
	if a.textSize-a.textUsed <= capacity {
		// A chunk holds several long strings, which bounds its unused remainder.
		a.textSize = max(textChunkSize, min(8*capacity, 256<<10), capacity+1)
		a.text, a.textUsed = unsafe.Pointer(unsafe.SliceData(make([]byte, a.textSize))), 0
	}
	return unsafe.Slice((*byte)(unsafe.Add(a.text, a.textUsed)), capacity)[:size]
}

// GetUnusedText returns the remainder of the current chunk, which may be empty.
// The arena points to the chunk until the next call of ReserveText.
func (a *Arena) GetUnusedText() []byte {
	return unsafe.Slice((*byte)(unsafe.Add(a.text, a.textUsed)), a.textSize-a.textUsed)
}

// CommitText allocates the first size bytes of the buffer from ReserveText or GetUnusedText.
// The result has no spare capacity, so an append cannot overwrite other values.
func (a *Arena) CommitText(size int) []byte {
	text := unsafe.Slice((*byte)(unsafe.Add(a.text, a.textUsed)), size)
	a.textUsed += size
	return text
}

// CopyBytes returns a copy of text.
func (a *Arena) CopyBytes(text []byte) []byte {
	return a.CommitText(copy(a.ReserveText(len(text)), text))
}

// CopyString returns a copy of text.
func (a *Arena) CopyString(text []byte) string { return ViewAsString(a.CopyBytes(text)) }

// CanCopyShortString reports whether CopyShortString may be called with size.
func (a *Arena) CanCopyShortString(size int) bool {
	return uint(size) <= ShortTextSize && a.textSize-a.textUsed > ShortTextSize
}

// CopyShortString returns a copy of the size bytes at source, where
// ShortTextSize bytes must be readable. It is inlined and has no branch.
func (a *Arena) CopyShortString(source unsafe.Pointer, size int) string {
	target := unsafe.Add(a.text, a.textUsed)
	*(*[16]byte)(target) = *(*[16]byte)(source)
	*(*[16]byte)(unsafe.Add(target, 16)) = *(*[16]byte)(unsafe.Add(source, 16))
	a.textUsed += size
	header := struct {
		data   unsafe.Pointer
		length int
	}{target, size}
	return *(*string)(unsafe.Pointer(&header))
}

// ViewAsString returns text without a copy. text must not change afterwards.
func ViewAsString(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }
