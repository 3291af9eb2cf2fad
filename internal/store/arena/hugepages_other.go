//go:build !linux

package arena

func adviseHugePages(Ref, int, bool) {}
