//go:build !amd64

package bulk

func combineBlocks(_ Op, _, _, _ []byte) (done int) { return 0 }

func countBlocks([]byte) (ones, done int) { return 0, 0 }

func raiseBlocks(_, _ []byte) (done int) { return 0 }
