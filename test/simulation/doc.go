// Package simulation runs the cluster's real state machines (votes with raft, shard, move and
// topology) in a seeded world of crashes, partitions, pauses, bad disks and drifting clocks.
//
//	world    time, hosts, threads and the network
//	server   a model of the data server, which obeys package duty's orders
//	history  what clients saw, and whether it was linearizable
//	teeth    the proof that it fails without each safety rule
//
// This package joins them as package cluster joins the real parts, and adds the clients, the
// operator, the faults and the checks.
//
//	QUOIT_SEED=7 QUOIT_SEEDS=1 go test ./test/simulation -run Seeds
//
// A failure prints the end of its trace, and QUOIT_TRACE asks for more lines of it.
// QUOIT_FAULTS names the only faults to inject, with commas between.
package simulation
