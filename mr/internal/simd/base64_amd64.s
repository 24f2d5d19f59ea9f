//go:build !noasm

#include "go_asm.h"
#include "textflag.h"

#define BROADCAST(value, x, y) \
	MOVL         value, AX \
	VMOVD        AX, x     \
	VPBROADCASTD x, y

// func encodeBase64AVX2(target, source []byte, tables *[2][16]int8) (readSize int)
TEXT ·encodeBase64AVX2(SB), NOSPLIT, $0-64
	MOVQ           target_base+0(FP), DI
	MOVQ           source_base+24(FP), SI
	MOVQ           source_len+32(FP), CX
	MOVQ           tables+48(FP), R8
	SUBQ           $(24+const_base64Slack), CX
	XORQ           DX, DX
	VBROADCASTI128 (R8), Y3
	VBROADCASTI128 16(R8), Y4
	BROADCAST($0x0FC0FC00, X5, Y5)
	BROADCAST($0x04000040, X6, Y6)
	BROADCAST($0x003F03F0, X7, Y7)
	BROADCAST($0x01000010, X8, Y8)
	BROADCAST($0x33333333, X9, Y9)   // 51
	BROADCAST($0x1A1A1A1A, X10, Y10) // 26
	BROADCAST($0x0D0D0D0D, X11, Y11) // 13

loop:
	CMPQ        DX, CX
	JGT         done
	VMOVDQU     (SI)(DX*1), X0
	VINSERTI128 $1, 12(SI)(DX*1), Y0, Y0
	VPSHUFB     Y3, Y0, Y0

	// Two multiplications shift the four digits of each group into bytes.
	VPAND    Y5, Y0, Y1
	VPMULHUW Y6, Y1, Y1
	VPAND    Y7, Y0, Y0
	VPMULLW  Y8, Y0, Y0
	VPOR     Y1, Y0, Y0

	VPSUBUSB Y9, Y0, Y1
	VPCMPGTB Y0, Y10, Y2
	VPAND    Y11, Y2, Y2
	VPOR     Y2, Y1, Y1
	VPSHUFB  Y1, Y4, Y1
	VPADDB   Y1, Y0, Y0
	VMOVDQU  Y0, (DI)
	ADDQ     $24, DX
	ADDQ     $32, DI
	JMP      loop

done:
	VZEROUPPER
	MOVQ DX, readSize+56(FP)
	RET

// func decodeBase64AVX2(target, source []byte, tables *[4][16]int8) (readSize int)
TEXT ·decodeBase64AVX2(SB), NOSPLIT, $0-64
	MOVQ           target_base+0(FP), DI
	MOVQ           source_base+24(FP), SI
	MOVQ           source_len+32(FP), CX
	MOVQ           tables+48(FP), R8
	SUBQ           $32, CX
	XORQ           DX, DX
	VBROADCASTI128 (R8), Y4
	VBROADCASTI128 16(R8), Y5
	VBROADCASTI128 32(R8), Y6
	VBROADCASTI128 48(R8), Y7
	BROADCAST($0x0F0F0F0F, X8, Y8)
	BROADCAST($0x2F2F2F2F, X9, Y9) // slash
	BROADCAST($0x01400140, X10, Y10)
	BROADCAST($0x00011000, X11, Y11)

loop:
	CMPQ    DX, CX
	JGT     done
	VMOVDQU (SI)(DX*1), Y0
	VPSRLD  $4, Y0, Y1
	VPAND   Y8, Y1, Y1
	VPAND   Y8, Y0, Y2
	VPSHUFB Y2, Y4, Y2
	VPSHUFB Y1, Y5, Y3
	VPTEST  Y2, Y3
	JNE     done

	VPCMPEQB Y9, Y0, Y2
	VPADDB   Y2, Y1, Y1
	VPSHUFB  Y1, Y6, Y1
	VPADDB   Y1, Y0, Y0

	// Two multiplications join the four digits of each group.
	VPMADDUBSW   Y10, Y0, Y0
	VPMADDWD     Y11, Y0, Y0
	VPSHUFB      Y7, Y0, Y0
	VMOVDQU      X0, (DI)
	VEXTRACTI128 $1, Y0, 12(DI)
	ADDQ         $32, DX
	ADDQ         $24, DI
	JMP          loop

done:
	VZEROUPPER
	MOVQ DX, readSize+56(FP)
	RET
