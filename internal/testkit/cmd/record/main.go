// Command record fills in transcripts with real Redis's replies. Package
// transcript describes the files.
package main

import (
	"fmt"
	"os"

	"github.com/quoitdb/quoit/internal/testkit/transcript"
)

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: record FILE...")
		os.Exit(2)
	}
	status := 0
	for _, path := range os.Args[1:] {
		if err := transcript.Record(path); err != nil {
			fmt.Fprintln(os.Stderr, err)
			status = 1
		}
	}
	os.Exit(status)
}
