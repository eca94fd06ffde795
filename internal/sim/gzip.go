package sim

import (
	"bytes"
	"compress/gzip"
	"sync"
)

// packers are reused, as each takes most of a megabyte, and a backup asks every host for an archive.
var packers = sync.Pool{New: func() any {
	packer, _ := gzip.NewWriterLevel(nil, gzip.NoCompression) // the level is valid
	return packer
}}

func gzipped(data []byte) []byte {
	packer := packers.Get().(*gzip.Writer)
	defer packers.Put(packer)
	var packed bytes.Buffer
	packer.Reset(&packed)
	_, _ = packer.Write(data) // a buffer takes every write
	_ = packer.Close()
	return packed.Bytes()
}
