package journal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// A journal is JSON lines: a header, then each record in an envelope with its checksum.
const (
	formatName = "kubehop-journal"
	// Version 2 only adds to version 1: consents, backups' keys and abandoned rollbacks, which an older reader would pass over.
	// Version 3 adds passes of maintenance, which an older reader would resume as upgrades, and the work on runtimes and cgroups.
	formatVersion = 3
)

// Each record is synced before the next is written, so a power cut can leave zeros in place of one at most. From this
// many on, they may have been two of the shortest records, and nothing tells how much of the run is missing.
const zerosOfTwoRecords = 160

// ErrDamaged marks a journal that could be read, but is not as it was written.
var ErrDamaged = errors.New("the journal is damaged")

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type envelope struct {
	CRC    uint32          `json:"crc32"`
	Record json.RawMessage `json:"record"`
}

func encodeHeader() []byte { return headerOf(formatVersion) }

func headerOf(version int) []byte {
	return fmt.Appendf(nil, "{\"format\":%q,\"version\":%d}\n", formatName, version)
}

func encode(record Record) ([]byte, error) {
	if record.Run != nil && record.Run.Approval != nil {
		record.SavedPlan = record.Run.Approval.Plan // which a run's own JSON leaves out, as `status` prints that
	}
	body, err := json.Marshal(record)
	return slices.Concat(fmt.Appendf(nil, `{"crc32":%d,"record":`, crc32.ChecksumIEEE(body)), body, []byte("}\n")), err
}

// decode hands over each whole line of a journal, and after the header the record in it.
// A last line that is cut short or padded with a few zeros is a write that the power cut off. Its action never began.
func decode(path string, data io.Reader, whole func([]byte), each func(Record)) error {
	lines := bufio.NewReader(data)
	for number := 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		if err == nil {
			_, err = lines.Peek(1)
		}
		last, zeros := errors.Is(err, io.EOF), bytes.Count(line, []byte{0})
		switch {
		case err != nil && !last:
			return unreadableJournal(err)
		case zeros >= zerosOfTwoRecords:
			return damaged(path, number)
		case last && (!bytes.HasSuffix(line, []byte("\n")) || zeros > 0) && (number > 1 || tornHeader(line)):
			return nil
		case number == 1:
			if err := checkHeader(path, line); err != nil {
				return err
			}
		default:
			var wrapped envelope
			var record Record
			if json.Unmarshal(line, &wrapped) != nil || crc32.ChecksumIEEE(wrapped.Record) != wrapped.CRC || json.Unmarshal(wrapped.Record, &record) != nil {
				return damaged(path, number)
			}
			followMove(path, record)
			each(record)
		}
		if whole(line); last {
			return nil
		}
	}
}

func checkHeader(path string, line []byte) error {
	var head header
	if json.Unmarshal(line, &head) != nil || head.Format != formatName || head.Version < 1 {
		return damaged(path, 1)
	}
	if head.Version > formatVersion {
		return &cluster.Problem{
			Outcome: cluster.BadInput, Where: path, State: "it was left as it is",
			What: fmt.Sprintf("the journal has version %d, and this kubehop reads up to %d", head.Version, formatVersion),
			Fix:  "use the kubehop that wrote it, or a newer one",
		}
	}
	return nil
}

func tornHeader(line []byte) bool {
	written := bytes.TrimRight(line, "\x00")
	for version := 1; version <= formatVersion; version++ {
		if bytes.HasPrefix(headerOf(version), written) {
			return true
		}
	}
	return false
}

func damaged(path string, line int) error {
	return &cluster.Problem{
		Outcome: cluster.BadInput, Where: fmt.Sprintf("%s:%d", path, line), What: ErrDamaged.Error(), Err: ErrDamaged,
		State: "it was left as it is",
		Fix:   "move the file away and run `kubehop upgrade`, which works out an unfinished hop from the cluster",
	}
}
