//go:build !noasm

#include "textflag.h"

// FOR_EACH_REGISTER applies op to the offset and the register of each pair of lanes.
#define FOR_EACH_REGISTER(op) \
	op(0, Y0); op(32, Y1); op(64, Y2); op(96, Y3); \
	op(128, Y4); op(160, Y5); op(192, Y6); op(224, Y7); \
	op(256, Y8); op(288, Y9); op(320, Y10); op(352, Y11)

#define LOAD_LANES(offset, lanes) VMOVDQU offset(DI), lanes
#define STORE_LANES(offset, lanes) VMOVDQU lanes, offset(DI)
#define ABSORB_BLOCKS(offset, lanes) VAESENC offset(SI), lanes, lanes; VAESENC Y12, lanes, lanes

// func absorbStripesVAES(state *[stripeSize]byte, data []byte, key *[aesBlockSize]byte)
TEXT ·absorbStripesVAES(SB), NOSPLIT, $0-40
	MOVQ state+0(FP), DI
	MOVQ data_base+8(FP), SI
	MOVQ data_len+16(FP), CX
	MOVQ key+32(FP), AX
	VBROADCASTI128 (AX), Y12
	FOR_EACH_REGISTER(LOAD_LANES)

loop:
	FOR_EACH_REGISTER(ABSORB_BLOCKS)
	ADDQ $384, SI
	SUBQ $384, CX
	JGT  loop

	FOR_EACH_REGISTER(STORE_LANES)
	VZEROUPPER
	RET
