// Package faults puts a cluster of real processes, on default settings, through seeded faults,
// and has package workload judge what its clients were told. Its tests need Linux and the
// interop build tag.
package faults
