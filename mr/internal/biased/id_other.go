//go:build !amd64 && !arm64

package biased

// GetGoroutineID returns 0, which disables the bias of a [Mutex].
func GetGoroutineID() uintptr { return 0 }
