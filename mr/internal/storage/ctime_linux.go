package storage

import "syscall"

func getChangeTime(sys *syscall.Stat_t) int64 { return sys.Ctim.Nano() }
