//go:build !amd64

package bulk

func combineBlocks(_ Op, _, _, _ []byte) (done int) { return 0 }

func countBlocks([]byte) (ones, done int) { return 0, 0 }

func raiseBlocks(_, _ []byte) (done int) { return 0 }

func packBlocks(_, _ []byte) (done int) { return 0 }

func countFourBlocks([]byte, uint8) (counts uint64, done int) { return 0, 0 }

func exactlyOneBlocks(_, _ []byte, _ [][]byte, _ int) (done int) { return 0 }
