//go:build !noasm

#include "textflag.h"

// func prefetchOffsets(base unsafe.Pointer, offsets []uint32, scale uintptr)
TEXT ·prefetchOffsets(SB), NOSPLIT, $0-40
	MOVQ base+0(FP), DI
	MOVQ offsets_base+8(FP), SI
	MOVQ offsets_len+16(FP), CX
	MOVQ scale+32(FP), DX
	LEAQ (SI)(CX*4), CX
	JMP  test

loop:
	MOVL       (SI), AX
	IMULQ      DX, AX
	PREFETCHT0 (DI)(AX*1)
	PREFETCHT0 23(DI)(AX*1)
	ADDQ       $4, SI

test:
	CMPQ SI, CX
	JB   loop
	RET

// func prefetchRange(p unsafe.Pointer, n int)
//
// The number of iterations does not depend on the alignment of p, so it is predictable.
TEXT ·prefetchRange(SB), NOSPLIT, $0-16
	MOVQ p+0(FP), SI
	MOVQ n+8(FP), CX
	LEAQ -1(SI)(CX*1), CX

loop:
	PREFETCHT0 (SI)
	ADDQ       $64, SI
	CMPQ       SI, CX
	JLT        loop
	PREFETCHT0 (CX)
	RET
