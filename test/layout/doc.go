// Package layout holds the source tree to its architecture: which package may
// import which, and where unsafe code may be.
package layout
