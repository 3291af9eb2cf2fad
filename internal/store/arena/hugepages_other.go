//go:build !linux

package arena

func refuseHugePages(Ref, int) {}
