// Package files moves dumps and logs between Quoit and real Redis and Valkey servers.
// Its tests need the interop build tag. QUOIT_SEED picks other data.
package files
