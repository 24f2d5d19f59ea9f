#include "textflag.h"

// func GetGoroutineID() uintptr
TEXT ·GetGoroutineID(SB), NOSPLIT, $0-8
	MOVD g, R0
	MOVD R0, ret+0(FP)
	RET
