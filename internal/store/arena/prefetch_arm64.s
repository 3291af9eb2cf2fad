#include "textflag.h"

TEXT ·Prefetch(SB), NOSPLIT, $0-8
	MOVD r+0(FP), R0
	PRFM (R0), PLDL1KEEP
	PRFM 64(R0), PLDL1KEEP
	RET

TEXT ·PrefetchAll(SB), NOSPLIT, $0-24
	MOVD refs_base+0(FP), R1
	MOVD refs_len+8(FP), R2
	CBZ  R2, done

next:
	MOVD.P 8(R1), R0
	PRFM   (R0), PLDL1KEEP
	PRFM   64(R0), PLDL1KEEP
	SUB    $1, R2
	CBNZ   R2, next

done:
	RET

TEXT ·PrefetchForWriting(SB), NOSPLIT, $0-24
	MOVD refs_base+0(FP), R1
	MOVD refs_len+8(FP), R2
	CBZ  R2, done

next:
	MOVD.P 8(R1), R0
	PRFM   (R0), PSTL1KEEP
	SUB    $1, R2
	CBNZ   R2, next

done:
	RET
