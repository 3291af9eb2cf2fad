package hll

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
)

// SelfTest checks the encodings against each other and the estimates against the
// truth. It calls step for each unit of work. Its errors are replies.
func SelfTest(random *rand.Rand, step func()) error {
	if err := testRegisters(random, step); err != nil {
		return err
	}
	return testEstimates(random.Uint64(), step)
}

func testRegisters(random *rand.Rand, step func()) error {
	d := make(dense, denseBytes-headerBytes)
	var want [Registers]uint8
	for range 16 {
		for i := range want {
			want[i] = uint8(random.IntN(64))
			d.set(i, want[i])
			step()
		}
		for i, value := range want {
			if got := d.get(i); got != value {
				return fmt.Errorf("ERR TESTFAILED Register %d should be %d but is %d", i, value, got)
			}
		}
	}
	return nil
}

func testEstimates(seed uint64, step func()) error {
	const sparseBytes = 3000
	grown, packed := Create(&memory{}), Create(&memory{})
	if err := packed.MakeDense(); err != nil {
		return err
	}
	var element [8]byte
	for added, checkpoint := 1, 1; added <= 1_000_000; added++ {
		binary.LittleEndian.PutUint64(element[:], seed^uint64(added))
		for _, c := range [...]Counter{grown, packed} {
			if _, err := c.Add(element[:], sparseBytes); err != nil {
				return err
			}
		}
		if step(); added == checkpoint {
			if err := compareEstimates(grown, packed, added); err != nil {
				return err
			}
			checkpoint *= 10
		}
	}
	return nil
}

func compareEstimates(a, b Counter, truth int) error {
	first, errFirst := a.Count()
	second, errSecond := b.Count()
	if errFirst != nil || errSecond != nil || first != second {
		return errors.New("ERR TESTFAILED dense/sparse disagree")
	}
	// Six standard errors, and room for a few collisions among the first elements.
	allowed := 6*1.04/math.Sqrt(Registers)*float64(truth) + 3
	if miss := math.Abs(float64(first) - float64(truth)); miss > allowed {
		return fmt.Errorf("ERR TESTFAILED Too big error. card:%d abserr:%.0f", truth, miss)
	}
	return nil
}
