//go:build !noasm

#include "go_asm.h"
#include "textflag.h"

// func frameRecords(f *CSVFramer, row, index int) (nextRow, nextIndex int)
TEXT ·frameRecords(SB), NOSPLIT, $0-40
	MOVQ    f+0(FP), DI
	MOVQ    row+8(FP), CX
	MOVQ    index+16(FP), DX
	MOVQ    CSVFramer_Text(DI), SI
	MOVQ    CSVFramer_Tokens(DI), R8
	MOVBLZX CSVFramer_Delimiter(DI), R9
	MOVQ    CSVFramer_RowTokens(DI), R10
	MOVQ    CX, R11
	SHLQ    $4, R11
	ADDQ    CSVFramer_Spans(DI), R11
	MOVQ    CSVFramer_Origin(DI), R12
	MOVL    (R8)(DX*4), AX

	// AX = start of the record, BX = its end, R13 = index of its last token.
record:
	INCQ    AX
	CMPQ    CX, (CSVFramer_Spans+8)(DI)
	JGE     done
	CMPQ    AX, CSVFramer_Limit(DI)
	JGE     done
	MOVBLZX (SI)(AX*1), BX
	CMPL    BX, $0x20
	JLS     done
	CMPL    BX, R9
	JEQ     done
	MOVQ    DX, R13

cell:
	INCQ    R13
	MOVL    (R8)(R13*4), BX
	MOVBLZX (SI)(BX*1), R15
	CMPL    R15, R9
	JEQ     cell

	CMPL R15, $0x0A
	JNE  done
	MOVQ R13, R15
	SUBQ DX, R15
	CMPQ R15, CSVFramer_CellCount(DI)
	JNE  done
	MOVL DX, (R10)(CX*4)
	ADDQ R12, AX
	MOVQ AX, (R11)
	LEAQ (BX)(R12*1), R15
	CMPB -1(SI)(BX*1), $0x0D
	JNE  store
	DECQ R15

store:
	MOVQ R15, 8(R11)
	ADDQ $16, R11
	INCQ CX
	MOVQ R13, DX
	MOVQ BX, AX
	JMP  record

done:
	MOVQ CX, nextRow+24(FP)
	MOVQ DX, nextIndex+32(FP)
	RET

// func copyStringsAVX2(c *CSVColumn, row int, buffer []byte) (nextRow, usedSize int)
TEXT ·copyStringsAVX2(SB), NOSPLIT, $0-56
	MOVQ         c+0(FP), R12
	MOVQ         row+8(FP), CX
	MOVQ         buffer_base+16(FP), DI
	MOVQ         buffer_len+24(FP), R13
	LEAQ         -const_CellPadding(DI)(R13*1), R13
	MOVQ         CSVColumn_Text(R12), SI
	MOVQ         CSVColumn_Tokens(R12), R8
	MOVQ         CSVColumn_RowTokens(R12), R9
	MOVQ         CSVColumn_RowSize(R12), R10
	IMULQ        CX, R10
	ADDQ         CSVColumn_Fields(R12), R10
	MOVL         $0x22, AX
	VMOVD        AX, X1
	VPBROADCASTB X1, Y1

	// AX = address of the cell, BX = its length, DI = address of its copy.
cell:
	CMPQ    CX, (CSVColumn_RowTokens+8)(R12)
	JGE     done
	MOVL    (R9)(CX*4), DX
	MOVL    (R8)(DX*4), AX
	MOVL    4(R8)(DX*4), BX
	MOVBLZX -1(SI)(BX*1), R11
	CMPL    R11, $0x20
	JLS     removeCR

measure:
	INCQ    AX
	SUBQ    AX, BX
	JLE     done
	ADDQ    SI, AX
	LEAQ    (DI)(BX*1), DX
	CMPQ    DX, R13
	JGE     done
	MOVBLZX (AX), DX
	CMPL    DX, $0x22
	JLS     checkQuote

unquoted:
	XORL DX, DX

copy:
	VMOVDQU (AX)(DX*1), Y0
	VMOVDQU Y0, (DI)(DX*1)
	ADDQ    $32, DX
	CMPQ    DX, BX
	JLT     copy

store:
	MOVQ DI, (R10)
	MOVQ BX, 8(R10)
	ADDQ BX, DI
	ADDQ CSVColumn_RowSize(R12), R10
	INCQ CX
	JMP  cell

removeCR:
	CMPL R11, $0x0D
	JNE  done
	DECQ BX
	CMPB -1(SI)(BX*1), $0x20
	JHI  measure
	JMP  done

checkQuote:
	CMPL DX, $0x21
	JEQ  unquoted
	JCS  done
	SUBQ $2, BX
	XORL DX, DX

	// Copy up to the next quote, which must be the last byte of the cell.
copyQuoted:
	VMOVDQU   1(AX)(DX*1), Y0
	VMOVDQU   Y0, (DI)(DX*1)
	VPCMPEQB  Y0, Y1, Y0
	VPMOVMSKB Y0, R11
	TZCNTL    R11, R15
	ADDQ      R15, DX
	CMPQ      DX, BX
	JGT       done
	TESTL     R11, R11
	JZ        copyQuoted
	CMPQ      DX, BX
	JEQ       store

done:
	SUBQ buffer_base+16(FP), DI
	MOVQ CX, nextRow+40(FP)
	MOVQ DI, usedSize+48(FP)
	VZEROUPPER
	RET

// LOAD_CELL loads the two tokens around the cell of a row, and the 8 bytes before its end.
#define LOAD_CELL(at, bounds, word) \
	MOVL  at(R9)(CX*4), AX \
	VMOVQ (R8)(AX*4), bounds \
	MOVL  4(R8)(AX*4), AX  \
	VMOVQ -8(SI)(AX*1), word

// func parseFloatsAVX2(c *CSVColumn, row int, markXorZero byte, excludedFractionDigits int, constants *floatConstants) int
//
// Each 64-bit lane holds one cell, with its last byte in the highest position.
TEXT ·parseFloatsAVX2(SB), NOSPLIT, $0-48
	MOVQ         c+0(FP), R12
	MOVQ         row+8(FP), CX
	MOVQ         constants+32(FP), DI
	MOVQ         CSVColumn_Text(R12), SI
	MOVQ         CSVColumn_Tokens(R12), R8
	MOVQ         CSVColumn_RowTokens(R12), R9
	MOVQ         CSVColumn_RowSize(R12), R11
	MOVQ         R11, R10
	IMULQ        CX, R10
	ADDQ         CSVColumn_Fields(R12), R10
	MOVQ         (CSVColumn_RowTokens+8)(R12), R13
	SUBQ         $4, R13
	MOVBLZX      markXorZero+16(FP), AX
	VMOVD        AX, X13
	VPBROADCASTB X13, Y13
	MOVQ         excludedFractionDigits+24(FP), AX
	VMOVQ        AX, X12
	VPBROADCASTQ X12, Y12
	VPXOR        Y14, Y14, Y14
	VMOVDQU      floatConstants_minusOne(DI), Y11
	VMOVDQU      floatConstants_eight(DI), Y10
	VMOVDQU      floatConstants_sixtyFour(DI), Y9

group:
	CMPQ CX, R13
	JGT  done

	// Y0 = the bytes, Y1 = the lengths, Y8 = the lanes that are invalid.
	LOAD_CELL(0, X1, X0)
	LOAD_CELL(4, X3, X2)
	LOAD_CELL(8, X5, X4)
	LOAD_CELL(12, X7, X6)
	VPUNPCKLQDQ X2, X0, X0
	VPUNPCKLQDQ X6, X4, X4
	VINSERTI128 $1, X4, Y0, Y0
	VPUNPCKLQDQ X3, X1, X1
	VPUNPCKLQDQ X7, X5, X5
	VINSERTI128 $1, X5, Y1, Y1
	VPSRLQ      $32, Y1, Y2
	VPBLENDD    $0xAA, Y14, Y1, Y1
	VPSUBQ      Y1, Y2, Y1
	VPADDQ      Y11, Y1, Y1
	VPCMPGTQ    Y10, Y1, Y8

	// Remove a trailing CR.
	VPSRLQ   $56, Y0, Y2
	VPCMPEQQ floatConstants_carriageReturn(DI), Y2, Y2
	VPADDQ   Y2, Y1, Y1
	VPAND    Y10, Y2, Y2
	VPSLLVQ  Y2, Y0, Y0

	// Y7 = the negative lanes. Clear the bytes before the digits, and the sign.
	VPSLLQ   $3, Y1, Y2
	VPSUBQ   Y2, Y9, Y2
	VPSRLVQ  Y2, Y0, Y7
	VPAND    floatConstants_lowByte(DI), Y7, Y7
	VPCMPEQQ floatConstants_minus(DI), Y7, Y7
	VPADDQ   Y7, Y1, Y1
	VPAND    Y10, Y7, Y3
	VPADDQ   Y3, Y2, Y2
	VPSLLVQ  Y2, Y11, Y2
	VPXOR    floatConstants_zeroDigits(DI), Y0, Y0
	VPAND    Y2, Y0, Y0

	// Y3 = the lanes without a mark, Y2 = the bytes up to the first mark, which move up over it.
	VPCMPEQB  Y13, Y0, Y2
	VPCMPEQQ  Y14, Y2, Y3
	VPADDQ    Y11, Y2, Y4
	VPANDN    Y4, Y2, Y2
	VPSLLQ    $8, Y2, Y2
	VPOR      floatConstants_lowByte(DI), Y2, Y2
	VPANDN    floatConstants_ones(DI), Y2, Y6
	VPANDN    Y2, Y3, Y2
	VPSLLQ    $8, Y0, Y4
	VPBLENDVB Y2, Y4, Y0, Y0

	// Y6 = the number of fraction digits, Y1 = the number of digits, BX = the valid lanes.
	VPSADBW  Y14, Y6, Y6
	VPCMPEQQ Y12, Y6, Y2
	VPOR     Y2, Y8, Y8
	VPSUBQ   Y3, Y1, Y1
	VPADDQ   Y11, Y1, Y1
	VPCMPGTQ Y14, Y1, Y1
	VPSUBUSB floatConstants_nines(DI), Y0, Y2
	VPCMPEQQ Y14, Y2, Y2
	VPAND    Y1, Y2, Y2
	VPANDN   Y2, Y8, Y8
	VMOVMSKPD Y8, BX

	// Combine the digits, convert both integers exactly, and divide.
	VPMADDUBSW floatConstants_tens(DI), Y0, Y0
	VPMADDWD   floatConstants_hundreds(DI), Y0, Y0
	VPSRLQ     $32, Y0, Y2
	VPMULUDQ   floatConstants_tenThousand(DI), Y0, Y0
	VPADDQ     Y2, Y0, Y0
	VPERMD     floatConstants_powersOfTen(DI), Y6, Y6
	VMOVDQU    floatConstants_twoToThe52(DI), Y2
	VPBLENDD   $0xAA, Y2, Y6, Y6
	VPOR       Y2, Y0, Y0
	VSUBPD     Y2, Y6, Y6
	VSUBPD     Y2, Y0, Y0
	VDIVPD     Y6, Y0, Y0
	VPSLLQ     $63, Y7, Y7
	VPOR       Y7, Y0, Y0

	VEXTRACTI128 $1, Y0, X1
	VMOVQ        X0, (R10)
	VMOVHPD      X0, (R10)(R11*1)
	LEAQ         (R10)(R11*2), R10
	VMOVQ        X1, (R10)
	VMOVHPD      X1, (R10)(R11*1)
	LEAQ         (R10)(R11*2), R10
	ADDQ         $4, CX
	CMPL         BX, $15
	JEQ          group

	NOTL   BX
	TZCNTL BX, BX
	LEAQ   -4(CX)(BX*1), CX

done:
	MOVQ CX, ret+40(FP)
	VZEROUPPER
	RET
