//go:build !linux

package arena

func refuseHugePages(Ref, int) {}
func populate(Ref, int)        {}
