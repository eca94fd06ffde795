package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"

	"github.com/kubehop/kubehop/internal/cluster"
)

// A journal is JSON lines: a header, then each record in an envelope with its checksum.
const (
	formatName    = "kubehop-journal"
	formatVersion = 1
)

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type envelope struct {
	CRC    uint32          `json:"crc32"`
	Record json.RawMessage `json:"record"`
}

func encodeHeader() []byte {
	return fmt.Appendf(nil, "{\"format\":%q,\"version\":%d}\n", formatName, formatVersion)
}

func encode(record Record) ([]byte, error) {
	body, err := json.Marshal(record)
	return fmt.Appendf(nil, "{\"crc32\":%d,\"record\":%s}\n", crc32.ChecksumIEEE(body), body), err
}

// decode returns the records of a journal, and the part of data that holds them.
// A last line that is cut short or padded with zeros is a write that the power cut off. Its action never began.
func decode(path string, data []byte) (records []Record, whole []byte, err error) {
	number := 0
	for line := range bytes.Lines(data) {
		number++
		last := len(whole)+len(line) == len(data)
		if last && (!bytes.HasSuffix(line, []byte("\n")) || bytes.IndexByte(line, 0) >= 0) && (number > 1 || tornHeader(line)) {
			break
		}
		if number == 1 {
			var head header
			if json.Unmarshal(line, &head) != nil || head.Format != formatName || head.Version < 1 {
				return nil, nil, damaged(path, number)
			}
			if head.Version > formatVersion {
				return nil, nil, &cluster.Problem{
					Outcome: cluster.BadInput, Where: path, State: "it was left as it is",
					What: fmt.Sprintf("the journal has version %d, and this kubehop reads up to %d", head.Version, formatVersion),
					Fix:  "use the kubehop that wrote it, or a newer one",
				}
			}
		} else {
			var wrapped envelope
			var record Record
			if json.Unmarshal(line, &wrapped) != nil || crc32.ChecksumIEEE(wrapped.Record) != wrapped.CRC || json.Unmarshal(wrapped.Record, &record) != nil {
				return nil, nil, damaged(path, number)
			}
			records = append(records, record)
		}
		whole = data[:len(whole)+len(line)]
	}
	return records, whole, nil
}

func tornHeader(line []byte) bool {
	return bytes.HasPrefix(encodeHeader(), bytes.TrimRight(line, "\x00"))
}

func damaged(path string, line int) error {
	return &cluster.Problem{
		Outcome: cluster.BadInput, Where: fmt.Sprintf("%s:%d", path, line), What: "the journal is damaged", State: "it was left as it is",
		Fix: "move the file away and run `kubehop upgrade`, which works out an unfinished hop from the cluster",
	}
}
