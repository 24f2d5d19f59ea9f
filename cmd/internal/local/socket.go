package local

import (
	"crypto/rand"
)

// reserveSocketAddress returns a new address that leaves no file after release, or
// after this process is killed. Peer credentials restrict it to this user.
func reserveSocketAddress(goos string) (address string, release func(), err error) {
	name := "mrrun-" + rand.Text()
	if goos == "linux" {
		return "@" + name, func() {}, nil // an abstract socket has no file
	}
	address = "/tmp/" + name + ".sock" // TMPDIR may be too long for a socket
	release, err = startRemover(address)
	return address, release, err
}
