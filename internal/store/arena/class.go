package arena

import "math/bits"

const (
	pageBytes   = 64 << 10
	regionBytes = 1 << regionShift
	regionPages = regionBytes / pageBytes

	// Sizes rise by 8 bytes up to smallBytes, and from there in 16 steps to
	// each doubling, so rounding wastes 3% on average.
	smallShift   = 8
	smallBytes   = 1 << smallShift
	smallClasses = smallBytes / 8
	stepsShift   = 4

	// A block above maxSpanBytes is mapped alone.
	maxSpanShift = regionShift - 2
	maxSpanBytes = 1 << maxSpanShift
	classCount   = smallClasses + (maxSpanShift-smallShift)<<stepsShift
)

// class says how the spans of one block size are cut.
type class struct {
	blockBytes int
	pages      int
	blocks     int
}

var classes = func() (table [classCount]class) {
	size := 0
	for id := range table {
		size = Fit(size + 1)
		pages := (size + pageBytes - 1) / pageBytes
		for pages*pageBytes%size > pages*pageBytes/25 && pages < regionPages/2 {
			pages++
		}
		table[id] = class{blockBytes: size, pages: pages, blocks: pages * pageBytes / size}
	}
	return table
}()

// Fit returns the size of the block that Alloc gives for size bytes. All of it
// may be used. Sizes rise geometrically, so growing a block through them costs
// constant time a byte.
func Fit(size int) int {
	step := 8
	if size > maxSpanBytes {
		step = 1 << (bits.Len(uint(size-1)) - 3)
	} else if size > smallBytes {
		step = 1 << (bits.Len(uint(size-1)) - 1 - stepsShift)
	}
	return (size + step - 1) &^ (step - 1)
}

func classOf(size int) int {
	if size <= smallBytes {
		return (size - 1) >> 3
	}
	top := bits.Len(uint(size-1)) - 1
	step := (size-1)>>(top-stepsShift) - 1<<stepsShift
	return smallClasses + (top-smallShift)<<stepsShift + step
}
