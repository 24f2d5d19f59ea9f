//go:build !noasm

#include "go_asm.h"
#include "textflag.h"

// STOPS sets mask to a bit for each of the 16 bytes at addr that is in the set.
#define STOPS(addr, mask) \
	MOVOU    addr, X3 \
	MOVO     X3, X4   \
	MOVO     X1, X5   \
	PXOR     X0, X3   \
	PCMPEQB  X2, X4   \
	PCMPGTB  X3, X5   \
	POR      X4, X5   \
	PMOVMSKB X5, mask

// ADD_SENTINEL sets bit min(remaining, 33) of mask, and overwrites remaining and R8. Since mask
// is then not zero, TZCNT gives the same result on processors that execute it as BSF. On AMD
// processors it is several times faster than BSF.
#define ADD_SENTINEL(remaining, mask) \
	MOVL    $33, R8       \
	CMPQ    remaining, R8 \
	CMOVQHI R8, remaining \
	BTSQ    remaining, mask

// func indexStop(s []byte, set *stopSet) int
//
// It reads 32 bytes at a time even past the end of s, so that short strings
// all take the same branches, but never into a page that s does not touch.
TEXT ·indexStop(SB), NOSPLIT, $0-40
	MOVQ  s_base+0(FP), SI
	MOVQ  s_len+8(FP), CX
	MOVQ  set+24(FP), DI
	MOVOU stopSet_flip(DI), X0
	MOVOU stopSet_limit(DI), X1
	MOVOU stopSet_other(DI), X2
	XORL  AX, AX
	TESTQ CX, CX
	JZ    done

loop:
	LEAL (SI)(AX*1), DX
	ANDL $4095, DX
	CMPL DX, $(4096-32)
	JA   pageEnd

wide:
	STOPS((SI)(AX*1), BX)
	STOPS(16(SI)(AX*1), DX)
	SHLL $16, DX
	ORL  DX, BX

	// A sentinel bit at the end of s, if within 32 bytes, saves a branch.
	MOVQ CX, DX
	SUBQ AX, DX
	ADD_SENTINEL(DX, BX)
	TZCNTQ BX, BX
	CMPL   BX, $33
	JNE    found
	ADDQ   $32, AX
	JMP    loop

found:
	ADDQ BX, AX

done:
	MOVQ AX, ret+32(FP)
	RET

pageEnd:
	LEAQ 32(AX), DX
	CMPQ DX, CX
	JBE  wide

narrow:
	MOVB (SI)(AX*1), BX
	CMPB BX, stopSet_other(DI)
	JEQ  done
	XORB stopSet_flip(DI), BX
	CMPB BX, stopSet_limit(DI)
	JLT  done
	INCQ AX
	CMPQ AX, CX
	JB   narrow
	JMP  done

// func escapePrefix(target *byte, source []byte) (writtenSize, readSize int, highBits uint64)
TEXT ·escapePrefix(SB), NOSPLIT, $0-56
	MOVQ  target+0(FP), DI
	MOVQ  source_base+8(FP), SI
	MOVQ  source_len+16(FP), CX
	LEAQ  ·escapeBytes(SB), AX
	MOVOU stopSet_flip(AX), X0
	MOVOU stopSet_limit(AX), X1
	MOVOU stopSet_other(AX), X2
	XORL  R9, R9 // the high bits

next:
	TESTQ CX, CX
	JZ    done

loop:
	MOVL SI, DX
	ANDL $4095, DX
	CMPL DX, $(4096-const_escapeWidth)
	JA   pageEnd

wide:
	MOVOU    (SI), X6
	MOVOU    16(SI), X7
	MOVOU    X6, (DI)
	MOVOU    X7, 16(DI)
	PMOVMSKB X6, AX
	PMOVMSKB X7, DX
	SHLL     $16, DX
	ORL      DX, AX
	STOPS(X6, BX)
	STOPS(X7, DX)
	SHLL     $16, DX
	ORL      DX, BX
	MOVQ     CX, DX
	ADD_SENTINEL(DX, BX)
	LEAQ     -1(BX), DX // DX becomes the bits before the first stop
	XORQ     BX, DX
	SHRQ     $1, DX
	ANDQ     DX, AX
	ORQ      AX, R9
	TZCNTQ   BX, BX
	CMPL     BX, $33
	JNE      stop
	ADDQ     $const_escapeWidth, SI
	ADDQ     $const_escapeWidth, DI
	SUBQ     $const_escapeWidth, CX
	JMP      loop

stop:
	ADDQ    BX, SI
	ADDQ    BX, DI
	SUBQ    BX, CX
	JZ      done
	MOVBLZX (SI), AX
	LEAQ    ·escapeLetters(SB), DX
	MOVBLZX (DX)(AX*1), AX
	SHLL    $8, AX
	JZ      done
	ORL     $0x5C, AX // backslash
	MOVW    AX, (DI)
	ADDQ    $2, DI
	INCQ    SI
	DECQ    CX
	JMP     next

pageEnd:
	CMPQ CX, $const_escapeWidth
	JAE  wide

done:
	SUBQ target+0(FP), DI
	SUBQ source_base+8(FP), SI
	MOVQ DI, writtenSize+32(FP)
	MOVQ SI, readSize+40(FP)
	MOVQ R9, highBits+48(FP)
	RET
