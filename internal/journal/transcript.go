package journal

import (
	"bytes"
	"compress/gzip"
	"io"
)

// packFrom is how much text is worth compressing. A hop of 5,000 workers journals some 50 MB, which shrink to a twentieth.
const packFrom = 1 << 20

// transcript holds every whole line of a journal in memory, so that a file that is deleted under a run can be written again.
type transcript struct {
	header []byte
	// packed holds the older records as gzip members, one after the other, and recent the rest.
	packed bytes.Buffer
	recent []byte
	size   int64
}

// add takes whole lines. The first is the header.
func (t *transcript) add(lines []byte) {
	t.size += int64(len(lines))
	if t.header == nil {
		first, _, _ := bytes.Cut(lines, []byte("\n"))
		end := min(len(first)+1, len(lines))
		t.header, lines = bytes.Clone(lines[:end]), lines[end:]
	}
	if len(t.recent)+len(lines) < packFrom {
		t.recent = append(t.recent, lines...)
		return
	}
	// The level is valid, and a buffer takes every write.
	packer, _ := gzip.NewWriterLevel(&t.packed, gzip.BestSpeed)
	_, _ = packer.Write(t.recent)
	_, _ = packer.Write(lines)
	_ = packer.Close()
	t.recent = t.recent[:0]
}

// writeFrom writes the text from an offset on.
func (t *transcript) writeFrom(offset int64, to io.Writer) error {
	if offset == t.size {
		return nil
	}
	var older io.Reader = bytes.NewReader(nil)
	var err error
	if t.packed.Len() > 0 {
		if older, err = gzip.NewReader(bytes.NewReader(t.packed.Bytes())); err != nil {
			return err
		}
	}
	text := io.MultiReader(bytes.NewReader(t.header), older, bytes.NewReader(t.recent))
	if _, err = io.CopyN(io.Discard, text, offset); err == nil {
		_, err = io.Copy(to, text)
	}
	return err
}
