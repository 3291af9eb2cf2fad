#include "textflag.h"

TEXT ·Prefetch(SB), NOSPLIT, $0-8
	MOVQ       r+0(FP), AX
	PREFETCHT0 (AX)
	PREFETCHT0 64(AX)
	RET

TEXT ·PrefetchAll(SB), NOSPLIT, $0-24
	MOVQ  refs_base+0(FP), SI
	MOVQ  refs_len+8(FP), CX
	TESTQ CX, CX
	JZ    done

next:
	MOVQ       (SI), AX
	PREFETCHT0 (AX)
	PREFETCHT0 64(AX)
	ADDQ       $8, SI
	DECQ       CX
	JNZ        next

done:
	RET

TEXT ·PrefetchForWriting(SB), NOSPLIT, $0-24
	MOVQ  refs_base+0(FP), SI
	MOVQ  refs_len+8(FP), CX
	TESTQ CX, CX
	JZ    done

next:
	MOVQ (SI), AX
	BYTE $0x0f; BYTE $0x0d; BYTE $0x08 // PREFETCHW (AX), which the assembler lacks
	ADDQ $8, SI
	DECQ CX
	JNZ  next

done:
	RET
