#include "textflag.h"

// func GetGoroutineID() uintptr
TEXT ·GetGoroutineID(SB), NOSPLIT, $0-8
	MOVQ (TLS), AX
	MOVQ AX, ret+0(FP)
	RET
