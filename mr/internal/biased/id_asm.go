//go:build amd64 || arm64

package biased

// GetGoroutineID returns the address of the runtime's descriptor of the calling
// goroutine, which never moves and which no other live goroutine has.
func GetGoroutineID() uintptr
