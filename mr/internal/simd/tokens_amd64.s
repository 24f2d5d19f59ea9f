//go:build !noasm

#include "go_asm.h"
#include "textflag.h"

// Both kernels load 64 bytes into Y0 and Y1 and reduce them to bit masks.
// SI is the input pointer, CX its end, DX the offset of the chunk and DI the
// output pointer. X14 is all ones. BX is scratch for the macros.

#define BROADCAST(value, x, y) \
	MOVL         value, AX \
	VMOVD        AX, x     \
	VPBROADCASTB x, y

// EXTRACT_MASK sets mask to the sign bits of Y2 and Y3.
#define EXTRACT_MASK(mask) \
	VPMOVMSKB Y2, mask \
	VPMOVMSKB Y3, BX   \
	SHLQ      $32, BX  \
	ORQ       BX, mask

#define MATCH(y) \
	VPCMPEQB y, Y0, Y2 \
	VPCMPEQB y, Y1, Y3

#define MATCH_ALSO(y, low, high) \
	VPCMPEQB y, low, Y4  \
	VPOR     Y4, Y2, Y2  \
	VPCMPEQB y, high, Y4 \
	VPOR     Y4, Y3, Y3

// PREFIX_XOR sets bit i of result to the parity of bits 0 to i of mask.
#define PREFIX_XOR(mask, result) \
	VMOVQ      mask, X2         \
	VPCLMULQDQ $0, X14, X2, X2  \
	VMOVQ      X2, result

#define STORE_TOKEN(at) \
	TZCNTQ AX, BX     \
	ADDL   DX, BX     \
	MOVL   BX, at(DI) \
	BLSRQ  AX, AX

// STORE_4_TOKENS stores the offsets of the lowest 4 bits of AX and clears them.
// It sets the zero flag if no bit remains.
#define STORE_4_TOKENS \
	STORE_TOKEN(0)  \
	STORE_TOKEN(4)  \
	STORE_TOKEN(8)  \
	STORE_TOKEN(12) \
	LEAQ 16(DI), DI

// func tokenizeJSONAVX2(t *JSONTokenizer, text []byte, tokens []uint32, offset int) int
TEXT ·tokenizeJSONAVX2(SB), NOSPLIT, $0-72
	MOVQ t+0(FP), BX
	MOVQ text_base+8(FP), SI
	MOVQ text_len+16(FP), CX
	ADDQ SI, CX
	MOVQ tokens_base+32(FP), DI
	MOVQ offset+56(FP), DX
	MOVQ JSONTokenizer_inString(BX), R8
	NEGQ R8
	MOVQ JSONTokenizer_isEscaped(BX), R9
	MOVQ JSONTokenizer_hasSpecialByte(BX), R10
	MOVQ $0xAAAAAAAAAAAAAAAA, R11

	VPBROADCASTB JSONTokenizer_Separator(BX), Y13
	VPCMPEQB     X14, X14, X14
	BROADCAST($0x22, X6, Y6)   // quote
	BROADCAST($0x5C, X7, Y7)   // backslash
	BROADCAST($0x0A, X8, Y8)   // LF
	BROADCAST($0x20, X9, Y9)   // space, also the bit that maps brackets to braces
	BROADCAST($0x7B, X10, Y10) // opening brace
	BROADCAST($0x7D, X11, Y11) // closing brace
	BROADCAST($0x3A, X12, Y12) // colon
	XORL R14, R14              // R13 of the previous chunk

loop:
	VMOVDQU    (SI), Y0
	VMOVDQU    32(SI), Y1
	PREFETCHT0 1024(SI)

	// R12 = backslashes, AX = escaped bytes. The subtraction propagates a
	// borrow through each run of backslashes, which yields the run's parity.
	MATCH(Y7)
	EXTRACT_MASK(R12)
	ANDNQ R12, R9, BX
	LEAQ  (BX)(BX*1), AX
	ORQ   R11, AX
	SUBQ  BX, AX
	XORQ  R11, AX
	MOVQ  R9, BX
	ORQ   R12, BX
	MOVQ  AX, R9
	ANDQ  R12, R9
	SHRQ  $63, R9
	XORQ  BX, AX

	// R13 = bytes in strings, including the opening quote.
	MATCH(Y6)
	EXTRACT_MASK(R13)
	ANDNQ R13, AX, AX
	PREFIX_XOR(AX, R13)
	XORQ  R8, R13

	// AX = control characters and non-ASCII bytes, R15 = LFs that terminate a string.
	VPCMPGTB Y0, Y9, Y2
	VPCMPGTB Y1, Y9, Y3
	EXTRACT_MASK(AX)
	XORL     R15, R15
	TESTQ    AX, R13
	JNZ      findLineFeeds

stringsDone:
	MOVQ R13, R8
	SARQ $63, R8

	// Adding its special bytes to a string carries into the closing quote.
	ORQ   R12, AX
	ANDQ  R13, AX
	NEGQ  R10
	ADCQ  R13, AX
	SBBQ  R10, R10
	NEGQ  R10
	ORQ   AX, R12

	MATCH(Y12)
	MATCH_ALSO(Y13, Y0, Y1)
	VPOR  Y9, Y0, Y0
	VPOR  Y9, Y1, Y1
	MATCH_ALSO(Y10, Y0, Y1)
	MATCH_ALSO(Y11, Y0, Y1)
	EXTRACT_MASK(AX)
	ORQ   R12, AX
	ANDNQ AX, R13, AX
	ORQ   R15, AX

	POPCNTQ AX, R12
	LEAQ    (DI)(R12*4), R12
	STORE_4_TOKENS

store:
	STORE_4_TOKENS
	JNZ  store
	MOVQ R12, DI

	ADDQ $64, SI
	ADDL $64, DX
	CMPQ SI, CX
	JAE  done
	ANDQ R13, R14
	INCQ R14
	MOVQ R13, R14
	JNZ  loop

	// After two chunks within a string, those that cannot end it, and that escape no byte
	// of the next, have no token. They only set hasSpecialByte.
skipString:
	VMOVDQU    (SI), Y0
	VMOVDQU    32(SI), Y1
	PREFETCHT0 1024(SI)
	MATCH(Y6)
	MATCH_ALSO(Y8, Y0, Y1)
	VPOR       Y2, Y3, Y2
	VPMOVMSKB  Y2, AX
	TESTL      AX, AX
	JNZ        loop
	CMPB       63(SI), $0x5C
	JEQ        loop
	VPCMPGTB   Y0, Y9, Y2
	VPCMPGTB   Y1, Y9, Y3
	MATCH_ALSO(Y7, Y0, Y1)
	VPOR       Y2, Y3, Y2
	VPMOVMSKB  Y2, AX
	TESTL      AX, AX
	SETNE      AX
	ORB        AX, R10
	XORL       R9, R9
	ADDQ       $64, SI
	ADDL       $64, DX
	CMPQ       SI, CX
	JB         skipString

done:
	MOVQ t+0(FP), BX
	NEGQ R8
	MOVQ R8, JSONTokenizer_inString(BX)
	MOVQ R9, JSONTokenizer_isEscaped(BX)
	MOVQ R10, JSONTokenizer_hasSpecialByte(BX)
	SUBQ tokens_base+32(FP), DI
	SHRQ $2, DI
	MOVQ DI, ret+64(FP)
	VZEROUPPER
	RET

findLineFeeds:
	MATCH(Y8)
	EXTRACT_MASK(R8)

terminateString:
	MOVQ  R8, BX
	ANDQ  R13, BX
	JZ    stringsDone
	BLSIQ BX, BX
	ORQ   BX, R15
	NEGQ  BX
	XORQ  BX, R13
	JMP   terminateString

// func tokenizeCSVAVX2(t *CSVTokenizer, text []byte, tokens []uint32, offset int) int
TEXT ·tokenizeCSVAVX2(SB), NOSPLIT, $8-72
	MOVQ t+0(FP), BX
	MOVQ text_base+8(FP), SI
	MOVQ text_len+16(FP), CX
	ADDQ SI, CX
	MOVQ CX, end-8(SP)
	MOVQ tokens_base+32(FP), DI
	MOVQ offset+56(FP), DX
	MOVQ CSVTokenizer_inQuotes(BX), R8
	NEGQ R8
	MOVQ CSVTokenizer_afterData(BX), R9
	XORQ $1, R9
	MOVQ CSVTokenizer_afterQuote(BX), R10
	MOVQ CSVTokenizer_afterQuotedCell(BX), R11

	VPBROADCASTB CSVTokenizer_Delimiter(BX), Y13
	VPCMPEQB     X14, X14, X14
	BROADCAST($0x22, X6, Y6) // quote
	BROADCAST($0x0D, X7, Y7) // CR
	BROADCAST($0x0A, X8, Y8) // LF
	BROADCAST($0x20, X9, Y9) // space

loop:
	VMOVDQU    (SI), Y0
	VMOVDQU    32(SI), Y1
	PREFETCHT0 1024(SI)

	// R12 = separators, R13 = padding, R15 = quotes.
	MATCH(Y13)
	MATCH_ALSO(Y8, Y0, Y1)
	EXTRACT_MASK(R12)
	MATCH(Y9)
	MATCH_ALSO(Y7, Y0, Y1)
	EXTRACT_MASK(R13)
	MATCH(Y6)
	EXTRACT_MASK(R15)

	// AX = first bytes of cells: the addition carries across padding.
	LEAQ (R9)(R12*2), AX
	MOVQ R12, R9
	SHRQ $63, R9
	ADDQ R13, AX
	ADCQ $0, R9

	// CX = bytes in quoted cells, including opening quotes.
	PREFIX_XOR(R15, CX)
	XORQ R8, CX

checkQuotes:
	// BX = opening quotes that neither start a cell nor follow a quote.
	LEAQ  (R10)(R15*2), BX
	ORQ   AX, BX
	ANDNQ R15, BX, BX
	ANDQ  CX, BX
	JNZ   removeBareQuote
	MOVQ  CX, R8
	SARQ  $63, R8

	// AX = first bytes after closing quotes, other than padding and quotes.
	ANDNQ R15, CX, BX
	LEAQ  (R11)(BX*2), AX
	SHRQ  $63, BX
	MOVQ  BX, R10
	MOVQ  BX, R11
	ADDQ  R13, AX
	ADCQ  $0, R11
	ORQ   R15, R13
	ANDNQ AX, R13, AX

	ANDNQ   R12, CX, R12
	ORQ     R12, AX
	POPCNTQ AX, R12
	LEAQ    (DI)(R12*4), R12
	STORE_4_TOKENS
	STORE_4_TOKENS

store:
	STORE_4_TOKENS
	JNZ  store
	MOVQ R12, DI

	ADDQ $64, SI
	ADDL $64, DX
	CMPQ SI, end-8(SP)
	JB   loop

	MOVQ t+0(FP), BX
	NEGQ R8
	MOVQ R8, CSVTokenizer_inQuotes(BX)
	XORQ $1, R9
	MOVQ R9, CSVTokenizer_afterData(BX)
	MOVQ R10, CSVTokenizer_afterQuote(BX)
	MOVQ R11, CSVTokenizer_afterQuotedCell(BX)
	SUBQ tokens_base+32(FP), DI
	SHRQ $2, DI
	MOVQ DI, ret+64(FP)
	VZEROUPPER
	RET

removeBareQuote:
	BLSIQ BX, BX
	XORQ  BX, R15
	NEGQ  BX
	XORQ  BX, CX
	JMP   checkQuotes
