// Package textfile reads text files as editors save them. Start with Read; YAMLDocuments parses YAML and JSON, and
// refuses a repeated key.
package textfile

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Read returns the file as UTF-8. A byte order mark selects UTF-16 and is dropped, and every line ends in \n.
// A file of more than limit bytes is refused. Errors name the file.
func Read(path string, limit int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return "", err
	}
	if int64(len(raw)) > limit {
		return "", fmt.Errorf("%s is larger than the limit of %d bytes; check that it is the right file", path, limit)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	if err != nil {
		return "", fmt.Errorf("%s: %w; save it as UTF-8", path, err)
	}
	return lineEnds.Replace(string(text)), nil
}
