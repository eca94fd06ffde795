package textfile

import (
	"regexp"
	"strconv"
)

// YAMLFault returns the line, or 0, and the complaint in a YAML parser's error. A complaint that quotes the text is
// replaced, as the text may be a password.
func YAMLFault(err error) (line int, complaint string) {
	complaint = "it is not valid YAML"
	match := regexp.MustCompile(`line (\d+): (.*)`).FindStringSubmatch(err.Error())
	if match == nil {
		return 0, complaint
	}
	if regexp.MustCompile(`^([a-zA-Z <>-]|'.')+$`).MatchString(match[2]) {
		complaint += ": " + match[2]
	}
	line, _ = strconv.Atoi(match[1])
	return line, complaint
}
