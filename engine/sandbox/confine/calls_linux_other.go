//go:build linux && !amd64 && !arm64

package confine

const auditArch uint32 = 0

var legacyMetadataCalls []uint32

var openCalls map[uint32]argument
