package remote

import (
	"bytes"
	"io"
)

// scanner passes a stream on up to a marker. As a reader it gives what follows.
type scanner struct {
	source  io.Reader
	buffer  []byte
	pending []byte
}

// sinkError tells a fault of the caller's writer, such as a full disk, from one of the connection.
type sinkError struct{ error }

func (e sinkError) Unwrap() error { return e.error }

func newScanner(source io.Reader) *scanner {
	return &scanner{source: source, buffer: make([]byte, 33<<10)}
}

// copyUntil returns the first of the markers to appear. It holds back only bytes that may be the start of one.
func (s *scanner) copyUntil(sink io.Writer, markers ...string) (string, error) {
	for {
		end, found := len(s.pending), ""
		for _, marker := range markers {
			if at := bytes.Index(s.pending, []byte(marker)); at >= 0 && at < end {
				end, found = at, marker
			}
		}
		if found == "" {
			end -= longestStart(s.pending, markers)
		}
		if end > 0 {
			if _, err := sink.Write(s.pending[:end]); err != nil {
				return "", sinkError{err}
			}
		}
		s.pending = s.pending[end+len(found):]
		if found != "" {
			return found, nil
		}
		kept := copy(s.buffer, s.pending)
		n, err := s.source.Read(s.buffer[kept:])
		s.pending = s.buffer[:kept+n]
		if n == 0 && err != nil {
			return "", err
		}
	}
}

// longestStart returns how many bytes at the end of data could begin a marker.
func longestStart(data []byte, markers []string) (longest int) {
	for _, marker := range markers {
		for n := min(len(marker)-1, len(data)); n > longest; n-- {
			if string(data[len(data)-n:]) == marker[:n] {
				longest = n
			}
		}
	}
	return longest
}

func (s *scanner) Read(buffer []byte) (int, error) {
	if len(s.pending) == 0 {
		return s.source.Read(buffer)
	}
	n := copy(buffer, s.pending)
	s.pending = s.pending[n:]
	return n, nil
}
