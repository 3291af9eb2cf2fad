#include "go_asm.h"
#include "textflag.h"

// AHEAD is how far to prefetch. The processor's own guesses stop at each page.
#define AHEAD 2048

// COMBINE applies an instruction to blocks of 128 bytes, and returns.
#define COMBINE(loop, OP) \
loop: \
	PREFETCHT0 AHEAD(SI)(AX*1); \
	PREFETCHT0 (AHEAD+64)(SI)(AX*1); \
	PREFETCHT0 AHEAD(DX)(AX*1); \
	PREFETCHT0 (AHEAD+64)(DX)(AX*1); \
	PREFETCHT0 AHEAD(DI)(AX*1); \
	PREFETCHT0 (AHEAD+64)(DI)(AX*1); \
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

// MEET adds a vector of one source to the bits seen at all, and those seen twice.
#define MEET(at, seen, twice) \
	VMOVDQU at(AX)(R8*1), Y4; \
	VPAND Y4, seen, Y5; \
	VPOR Y4, seen, seen; \
	VPOR Y5, twice, twice

// func exactlyOneAVX2(dst, first *byte, others [][]byte, at, size int)
TEXT ·exactlyOneAVX2(SB), NOSPLIT, $0-56
	MOVQ dst+0(FP), DI
	MOVQ first+8(FP), SI
	MOVQ at+40(FP), R8
	MOVQ size+48(FP), CX

block:
	PREFETCHT0 AHEAD(SI)
	PREFETCHT0 AHEAD(DI)
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	VPXOR Y2, Y2, Y2
	VPXOR Y3, Y3, Y3
	MOVQ others_base+16(FP), BX
	MOVQ others_len+24(FP), DX
	TESTQ DX, DX
	JZ store

source:
	MOVQ (BX), AX
	PREFETCHT0 AHEAD(AX)(R8*1)
	MEET(0, Y0, Y2)
	MEET(32, Y1, Y3)
	ADDQ $24, BX // the size of a slice
	DECQ DX
	JNZ source

store:
	VPANDN Y0, Y2, Y0
	VPANDN Y1, Y3, Y1
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	ADDQ $64, SI
	ADDQ $64, DI
	ADDQ $64, R8
	SUBQ $64, CX
	JNZ block
	VZEROUPPER
	RET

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
	PREFETCHT0 (AHEAD+at)(SI); \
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

// TOTAL adds up the four sums in Y3 into AX, and ends the use of vectors.
#define TOTAL \
	VEXTRACTI128 $1, Y3, X0; \
	VPADDQ X0, X3, X3; \
	VPSRLDQ $8, X3, X0; \
	VPADDQ X0, X3, X3; \
	VMOVQ X3, AX; \
	VZEROUPPER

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
	TOTAL
	MOVQ AX, ret+16(FP)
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

// A shuffle that drops the fourth byte of each lane, and then the lanes' order
// once the two halves are closed up.
DATA untriples<>+0(SB)/8, $0x0908060504020100
DATA untriples<>+8(SB)/8, $0x808080800e0d0c0a
DATA untriples<>+16(SB)/8, $0x0703060504020100
GLOBL untriples<>(SB), RODATA|NOPTR, $24

// func packAVX2(packed, values *byte, size int)
TEXT ·packAVX2(SB), NOSPLIT, $0-24
	MOVQ packed+0(FP), DI
	MOVQ values+8(FP), SI
	MOVQ size+16(FP), CX
	VBROADCASTI128 untriples<>(SB), Y4
	VPMOVZXBD untriples<>+16(SB), Y5
	MOVQ $0x4001, AX // weights 1 and 64
	VMOVQ AX, X6
	VPBROADCASTW X6, Y6
	MOVQ $0x10000001, AX // weights 1 and 4096
	VMOVQ AX, X7
	VPBROADCASTD X7, Y7

loop:
	VPMADDUBSW (SI), Y6, Y0
	VPMADDWD Y7, Y0, Y0
	VPSHUFB Y4, Y0, Y0
	VPERMD Y0, Y5, Y0
	VEXTRACTI128 $1, Y0, X1
	VMOVDQU X0, (DI)
	VMOVQ X1, 16(DI)
	ADDQ $32, SI
	ADDQ $24, DI
	SUBQ $32, CX
	JNZ loop
	VZEROUPPER
	RET

// MATCH adds 1 to each byte of sum where Y8 equals value.
#define MATCH(value, sum) \
	VPCMPEQB value, Y8, Y9; \
	VPSUBB Y9, sum, sum

// FOLD shifts the totals in Y3 up by 16 bits, and puts those of sum below them.
#define FOLD(sum) \
	VPSADBW Y9, sum, sum; \
	VPSLLQ $16, Y3, Y3; \
	VPOR sum, Y3, Y3

// func countFourAVX2(b *byte, size int, first uint8) uint64
TEXT ·countFourAVX2(SB), NOSPLIT, $0-32
	MOVQ b+0(FP), SI
	MOVQ size+8(FP), CX
	MOVBLZX first+16(FP), AX
	VMOVQ AX, X4
	VPBROADCASTB X4, Y4
	VPCMPEQB Y9, Y9, Y9
	VPSUBB Y9, Y4, Y5
	VPSUBB Y9, Y5, Y6
	VPSUBB Y9, Y6, Y7
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1
	VPXOR Y2, Y2, Y2
	VPXOR Y3, Y3, Y3

loop:
	VMOVDQU (SI), Y8
	MATCH(Y4, Y0)
	MATCH(Y5, Y1)
	MATCH(Y6, Y2)
	MATCH(Y7, Y3)
	ADDQ $32, SI
	SUBQ $32, CX
	JNZ loop

	VPXOR Y9, Y9, Y9
	VPSADBW Y9, Y3, Y3
	FOLD(Y2)
	FOLD(Y1)
	FOLD(Y0)
	TOTAL
	MOVQ AX, ret+24(FP)
	RET
