//go:build !noasm

#include "go_asm.h"
#include "textflag.h"

// CLASSIFY classifies the 32 bytes at off(SI) and stores their masks at at(DI)
// and at(DX). A shuffle by the byte itself looks up its low nibble, or gives zero
// for a non-ASCII byte; another turns its high nibble into the bit to test.
#define CLASSIFY(off, at) \
	VMOVDQU   off(SI), Y4 \
	VPSRLW    $4, Y4, Y5  \
	VPAND     Y2, Y5, Y5  \
	VPSHUFB   Y5, Y1, Y5  \
	VPSHUFB   Y4, Y0, Y6  \
	VPAND     Y5, Y6, Y6  \
	VPCMPEQB  Y5, Y6, Y6  \
	VPAND     Y4, Y3, Y7  \
	VPOR      Y7, Y6, Y6  \
	VPMOVMSKB Y6, AX      \
	MOVL      AX, at(DI)  \
	VPADDB    Y4, Y4, Y5  \
	VPAND     Y4, Y5, Y5  \
	VPMOVMSKB Y5, AX      \
	MOVL      AX, at(DX)

// func classifyBytesAVX2(class *byteClass, text []byte, wordMask, leadMask []uint64)
TEXT ·classifyBytesAVX2(SB), NOSPLIT, $0-80
	MOVQ           class+0(FP), BX
	MOVQ           text_base+8(FP), SI
	MOVQ           text_len+16(FP), CX
	MOVQ           wordMask_base+32(FP), DI
	MOVQ           leadMask_base+56(FP), DX
	VBROADCASTI128 byteClass_ascii(BX), Y0
	VPBROADCASTQ   byteClass_high(BX), Y3
	MOVQ           $0x8040201008040201, AX
	VMOVQ          AX, X1
	VPBROADCASTQ   X1, Y1
	MOVL           $0x0F, AX
	VMOVQ          AX, X2
	VPBROADCASTB   X2, Y2
	ADDQ           SI, CX
	JMP            test

loop:
	CLASSIFY(0, 0)
	CLASSIFY(32, 4)
	ADDQ $64, SI
	ADDQ $8, DI
	ADDQ $8, DX

test:
	CMPQ SI, CX
	JB   loop
	VZEROUPPER
	RET

// EDGES lists the set bits in the low byte of AX and shifts that byte out. It
// always stores eight positions, and advances DX by the number of set bits.
#define EDGES \
	MOVBLZX   AX, BX          \
	SHRQ      $8, AX          \
	VPMOVZXBD (R8)(BX*8), Y2  \
	VPADDD    Y0, Y2, Y2      \
	VMOVDQU   Y2, (DI)(DX*4)  \
	POPCNTL   BX, BX          \
	ADDQ      BX, DX          \
	VPADDD    Y1, Y0, Y0

// func listEdgesAVX2(wordMask []uint64, edges []uint32, setBits *[256][8]uint8) int
TEXT ·listEdgesAVX2(SB), NOSPLIT, $0-64
	MOVQ         wordMask_base+0(FP), SI
	MOVQ         wordMask_len+8(FP), CX
	MOVQ         edges_base+24(FP), DI
	MOVQ         setBits+48(FP), R8
	XORL         DX, DX                // edges so far
	XORL         R9, R9                // the last bit of the chunk before
	VPXOR        Y0, Y0, Y0            // the position of the low bit of AX
	MOVL         $8, AX
	VMOVQ        AX, X1
	VPBROADCASTD X1, Y1
	LEAQ         (SI)(CX*8), CX
	JMP          test

loop:
	MOVQ (SI), R10
	LEAQ (R9)(R10*2), AX
	XORQ R10, AX
	SHRQ $63, R10
	MOVQ R10, R9
	EDGES
	EDGES
	EDGES
	EDGES
	EDGES
	EDGES
	EDGES
	EDGES
	ADDQ $8, SI

test:
	CMPQ SI, CX
	JB   loop
	MOVQ DX, ret+56(FP)
	VZEROUPPER
	RET
