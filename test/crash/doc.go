// Package crash kills a real server under load, starts it again in the same folder,
// and checks what it has kept.
//
// A kill leaves the kernel's cache intact, so it shows a reply that overtakes its
// write, but not one that overtakes its sync. Package disktest covers that.
//
// QUOIT_SEED picks other commands and moments, and QUOIT_KILLS asks for more. With
// the interop build tag the same checks run against Redis instead, to test them.
package crash
