//go:build !noasm

#include "go_asm.h"
#include "textflag.h"

// PROBE sets out to the buckets that match, for each of the 32 bytes at addr.
#define PROBE(addr, low, high, out) \
	VMOVDQU addr, out      \
	VPSRLW  $4, out, Y7    \
	VPAND   Y6, out, out   \
	VPAND   Y6, Y7, Y7     \
	VPSHUFB out, low, out  \
	VPSHUFB Y7, high, Y7   \
	VPAND   Y7, out, out

// func indexProbesAVX2(ps *probes, text []byte, n int) int
TEXT ·indexProbesAVX2(SB), NOSPLIT, $0-48
	MOVQ           ps+0(FP), BX
	MOVQ           text_base+8(FP), SI
	MOVQ           n+32(FP), CX
	VBROADCASTI128 probe_low(BX), Y0
	VBROADCASTI128 probe_high(BX), Y1
	VBROADCASTI128 (probe__size+probe_low)(BX), Y2
	VBROADCASTI128 (probe__size+probe_high)(BX), Y3
	VBROADCASTI128 (2*probe__size+probe_low)(BX), Y4
	VBROADCASTI128 (2*probe__size+probe_high)(BX), Y5
	MOVQ           (probe__size+probe_offset)(BX), R8
	MOVQ           (2*probe__size+probe_offset)(BX), R9
	ADDQ           SI, R8
	ADDQ           SI, R9
	MOVL           $0x0F, AX
	VMOVQ          AX, X6
	VPBROADCASTB   X6, Y6
	VPXOR          Y10, Y10, Y10
	XORL           AX, AX
	JMP            test
	PCALIGN        $32

loop:
	PROBE((SI)(AX*1), Y0, Y1, Y8)
	PROBE((R8)(AX*1), Y2, Y3, Y9)
	VPAND     Y9, Y8, Y8
	PROBE((R9)(AX*1), Y4, Y5, Y9)
	VPAND     Y9, Y8, Y8
	VPCMPEQB  Y10, Y8, Y8
	VPMOVMSKB Y8, DX
	INCL      DX          // zero if no offset matched; else the lowest set bit is the first match
	JNZ       found
	ADDQ      $32, AX

test:
	CMPQ AX, CX
	JLT  loop
	JMP  done

found:
	BSFL DX, DX
	ADDQ DX, AX

done:
	MOVQ AX, ret+40(FP)
	VZEROUPPER
	RET

// SINGLES marks in out those of the 32 offsets from AX+at that have all three bytes.
#define SINGLES(at, out) \
	VPCMPEQB at(SI)(AX*1), Y0, out \
	VPCMPEQB at(R8)(AX*1), Y1, Y4  \
	VPCMPEQB at(R9)(AX*1), Y2, Y5  \
	VPAND    Y4, out, out          \
	VPAND    Y5, out, out

// func indexSinglesAVX2(ps *probes, text []byte, n int) int
TEXT ·indexSinglesAVX2(SB), NOSPLIT, $0-48
	MOVQ         ps+0(FP), BX
	MOVQ         text_base+8(FP), SI
	MOVQ         n+32(FP), CX
	VPBROADCASTB probe_only(BX), Y0
	VPBROADCASTB (probe__size+probe_only)(BX), Y1
	VPBROADCASTB (2*probe__size+probe_only)(BX), Y2
	MOVQ         (probe__size+probe_offset)(BX), R8
	MOVQ         (2*probe__size+probe_offset)(BX), R9
	ADDQ         SI, R8
	ADDQ         SI, R9
	XORL         AX, AX
	LEAQ         -96(CX), DI
	JMP          test128
	PCALIGN      $32

loop128:
	PREFETCHT0 1024(SI)(AX*1)
	PREFETCHT0 1088(SI)(AX*1)
	SINGLES(0, Y6)
	SINGLES(32, Y7)
	SINGLES(64, Y8)
	SINGLES(96, Y9)
	VPOR       Y7, Y6, Y6
	VPOR       Y9, Y8, Y8
	VPOR       Y8, Y6, Y6
	VPMOVMSKB  Y6, DX
	TESTL      DX, DX
	JNZ        loop
	ADDQ       $128, AX

test128:
	CMPQ AX, DI
	JLT  loop128
	JMP  test

loop:
	SINGLES(0, Y3)
	VPMOVMSKB Y3, DX
	TESTL     DX, DX
	JNZ       found
	ADDQ      $32, AX

test:
	CMPQ AX, CX
	JLT  loop
	JMP  done

found:
	BSFL DX, DX
	ADDQ DX, AX

done:
	MOVQ AX, ret+40(FP)
	VZEROUPPER
	RET
