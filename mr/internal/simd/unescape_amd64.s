//go:build !noasm

#include "go_asm.h"
#include "textflag.h"

#define BROADCAST(value, x, y) \
	MOVL         value, AX \
	VMOVD        AX, x     \
	VPBROADCASTB x, y

#define LOAD_CONSTANTS \
	BROADCAST($0x02, X4, Y4) \
	BROADCAST($0x20, X5, Y5) \
	BROADCAST($0x5C, X6, Y6)

// MATCH sets mask to the bytes of Y0 that a string must escape. Flipping bit 1 makes the
// quote 0x20, adjacent to the control characters; 0x5C is the backslash.
#define MATCH(mask) \
	VPXOR     Y4, Y0, Y1 \
	VPCMPEQB  Y6, Y0, Y0 \
	VPMINUB   Y5, Y1, Y2 \
	VPCMPEQB  Y1, Y2, Y1 \
	VPOR      Y1, Y0, Y0 \
	VPMOVMSKB Y0, mask

#define COPY_AND_MATCH(at, mask) \
	VMOVDQU at(SI), Y0 \
	VMOVDQU Y0, at(DI) \
	MATCH(mask)

// func markEscapesAVX2(marks, text []byte)
TEXT ·markEscapesAVX2(SB), NOSPLIT, $0-48
	MOVQ marks_base+0(FP), DI
	MOVQ text_base+24(FP), SI
	MOVQ text_len+32(FP), CX
	ADDQ SI, CX
	LOAD_CONSTANTS
	JMP  test

loop:
	VMOVDQU (SI), Y0
	MATCH(AX)
	MOVL    AX, (DI)
	VMOVDQU 32(SI), Y0
	MATCH(AX)
	MOVL    AX, 4(DI)
	ADDQ    $64, SI
	ADDQ    $8, DI

test:
	CMPQ SI, CX
	JB   loop
	VZEROUPPER
	RET

// func unescapePrefixAVX2(target, source []byte, escapes *[256]byte) (writtenSize, readSize int)
TEXT ·unescapePrefixAVX2(SB), NOSPLIT, $0-72
	MOVQ target_base+0(FP), DI
	MOVQ source_base+24(FP), SI
	MOVQ source_len+32(FP), CX
	MOVQ escapes+48(FP), R8
	LEAQ -const_MinUnescapeSize(SI)(CX*1), CX
	LOAD_CONSTANTS

loop:
	CMPQ   SI, CX
	JGT    done
	COPY_AND_MATCH(0, AX)
	COPY_AND_MATCH(32, BX)
	SHLQ   $32, BX
	ORQ    BX, AX
	TZCNTQ AX, BX
	ADDQ   BX, SI
	ADDQ   BX, DI
	TESTQ  AX, AX
	JZ     loop

	CMPB    (SI), $0x5C
	JNE     done
	MOVBLZX 1(SI), AX
	MOVBLZX (R8)(AX*1), AX
	TESTL   AX, AX
	JZ      done
	MOVB    AX, (DI)
	ADDQ    $2, SI
	INCQ    DI
	JMP     loop

done:
	SUBQ target_base+0(FP), DI
	SUBQ source_base+24(FP), SI
	MOVQ DI, writtenSize+56(FP)
	MOVQ SI, readSize+64(FP)
	VZEROUPPER
	RET
