package transport

import (
	"syscall"
	"unsafe"
)

func getPeerUID(fd int) (int, error) {
	const solLocal, localPeerCred = 0, 1
	var xucred struct {
		_, uid uint32
		_      [17]uint32 // the groups
	}
	size := uint32(unsafe.Sizeof(xucred))
	_, _, errno := syscall.Syscall6(syscall.SYS_GETSOCKOPT, uintptr(fd), solLocal, localPeerCred,
		uintptr(unsafe.Pointer(&xucred)), uintptr(unsafe.Pointer(&size)), 0)
	if errno != 0 {
		return 0, errno
	}
	return int(xucred.uid), nil
}

func limitRetransmission(fd int) error {
	return syscall.SetsockoptInt(fd, syscall.IPPROTO_TCP, syscall.TCP_RXT_CONNDROPTIME, int(deadPeerTimeout.Seconds()))
}
