#include "go_asm.h"
#include "textflag.h"

// COMBINE applies an instruction to blocks of 128 bytes, and returns.
#define COMBINE(loop, OP) \
loop: \
	VMOVDQU (DX)(AX*1), Y0; \
	VMOVDQU 32(DX)(AX*1), Y1; \
	VMOVDQU 64(DX)(AX*1), Y2; \
	VMOVDQU 96(DX)(AX*1), Y3; \
	OP(0, Y0); \
	OP(32, Y1); \
	OP(64, Y2); \
	OP(96, Y3); \
	VMOVDQU Y0, (DI)(AX*1); \
	VMOVDQU Y1, 32(DI)(AX*1); \
	VMOVDQU Y2, 64(DI)(AX*1); \
	VMOVDQU Y3, 96(DI)(AX*1); \
	ADDQ $128, AX; \
	CMPQ AX, CX; \
	JB loop; \
	VZEROUPPER; \
	RET

#define AND(at, y) VPAND at(SI)(AX*1), y, y
#define OR(at, y) VPOR at(SI)(AX*1), y, y
#define XOR(at, y) VPXOR at(SI)(AX*1), y, y
#define ANDNOT(at, y) VPANDN at(SI)(AX*1), y, y
#define NOT(at, y) VPXOR Y4, y, y

// func combineAVX2(op Op, dst, a, b *byte, size int)
TEXT ·combineAVX2(SB), NOSPLIT, $0-40
	MOVBLZX op+0(FP), BX
	MOVQ dst+8(FP), DI
	MOVQ a+16(FP), SI
	MOVQ b+24(FP), DX
	MOVQ size+32(FP), CX
	XORQ AX, AX
	CMPL BX, $const_And
	JEQ and
	CMPL BX, $const_Or
	JEQ or
	CMPL BX, $const_Xor
	JEQ xor
	CMPL BX, $const_AndNot
	JEQ andnot
	MOVQ SI, DX
	VPCMPEQB Y4, Y4, Y4
	COMBINE(not, NOT)
	COMBINE(and, AND)
	COMBINE(or, OR)
	COMBINE(xor, XOR)
	COMBINE(andnot, ANDNOT)

// The number of set bits in each value of a nibble.
DATA nibbleOnes<>+0(SB)/8, $0x0302020102010100
DATA nibbleOnes<>+8(SB)/8, $0x0403030203020201
GLOBL nibbleOnes<>(SB), RODATA|NOPTR, $16

// CARRY adds a and b to sum, each bit on its own, and leaves the carries in a.
#define CARRY(sum, a, b) \
	VPXOR a, b, Y8; \
	VPAND a, b, a; \
	VPAND sum, Y8, b; \
	VPXOR sum, Y8, sum; \
	VPOR a, b, a

// PAIR adds two vectors of the input to Y0, and leaves the carries in y.
#define PAIR(at, y) \
	VMOVDQU at(SI), y; \
	VMOVDQU (at+32)(SI), Y7; \
	CARRY(Y0, y, Y7)

// TALLY adds the number of set bits in y to the four sums in Y3.
#define TALLY(y) \
	VPSRLW $4, y, Y8; \
	VPAND Y14, y, y; \
	VPAND Y14, Y8, Y8; \
	VPSHUFB y, Y13, y; \
	VPSHUFB Y8, Y13, Y8; \
	VPADDB Y8, y, y; \
	VPSADBW Y12, y, y; \
	VPADDQ y, Y3, Y3

// This is the Harley-Seal method. Y0, Y1 and Y2 hold the ones, twos and fours of
// a counter for each bit of a vector, so only the eights need counting.
//
// func countAVX2(b *byte, size int) int
TEXT ·countAVX2(SB), NOSPLIT, $0-24
	MOVQ b+0(FP), SI
	MOVQ size+8(FP), CX
	VBROADCASTI128 nibbleOnes<>(SB), Y13
	MOVQ $0x0f, AX
	VMOVQ AX, X14
	VPBROADCASTB X14, Y14
	VPXOR Y12, Y12, Y12
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1
	VPXOR Y2, Y2, Y2
	VPXOR Y3, Y3, Y3

loop:
	PAIR(0, Y4)
	PAIR(64, Y5)
	CARRY(Y1, Y4, Y5)
	PAIR(128, Y5)
	PAIR(192, Y6)
	CARRY(Y1, Y5, Y6)
	CARRY(Y2, Y4, Y5)
	TALLY(Y4)
	ADDQ $256, SI
	SUBQ $256, CX
	JNZ loop

	VPADDQ Y3, Y3, Y3
	TALLY(Y2)
	VPADDQ Y3, Y3, Y3
	TALLY(Y1)
	VPADDQ Y3, Y3, Y3
	TALLY(Y0)
	VEXTRACTI128 $1, Y3, X0
	VPADDQ X0, X3, X3
	VPSRLDQ $8, X3, X0
	VPADDQ X0, X3, X3
	VMOVQ X3, AX
	MOVQ AX, ret+16(FP)
	VZEROUPPER
	RET

// A shuffle that gives each three bytes a 32-bit lane. The upper half is loaded
// from four bytes early, so that nothing past the input is read.
DATA triples<>+0(SB)/8, $0x8005040380020100
DATA triples<>+8(SB)/8, $0x800b0a0980080706
DATA triples<>+16(SB)/8, $0x8009080780060504
DATA triples<>+24(SB)/8, $0x800f0e0d800c0b0a
GLOBL triples<>(SB), RODATA|NOPTR, $32

// SPREAD moves one number of each lane of Y0 to its own byte of Y1.
#define SPREAD(shift, mask) \
	VPSLLD $shift, Y0, Y2; \
	VPAND mask, Y2, Y2; \
	VPOR Y2, Y1, Y1

// func raiseAVX2(dst, packed *byte, size int)
TEXT ·raiseAVX2(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ packed+8(FP), SI
	MOVQ size+16(FP), CX
	VMOVDQU triples<>(SB), Y8
	MOVQ $63, AX
	VMOVQ AX, X4
	VPBROADCASTD X4, Y4
	VPSLLD $8, Y4, Y5
	VPSLLD $16, Y4, Y6
	VPSLLD $24, Y4, Y7

loop:
	VMOVDQU (SI), X0
	VINSERTI128 $1, 8(SI), Y0, Y0
	VPSHUFB Y8, Y0, Y0
	VPAND Y4, Y0, Y1
	SPREAD(2, Y5)
	SPREAD(4, Y6)
	SPREAD(6, Y7)
	VPMAXUB (DI), Y1, Y1
	VMOVDQU Y1, (DI)
	ADDQ $24, SI
	ADDQ $32, DI
	SUBQ $32, CX
	JNZ loop
	VZEROUPPER
	RET
