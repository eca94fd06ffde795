package kubeadmconfig

import (
	"regexp"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

const masked = "<hidden>"

var (
	secretWord = regexp.MustCompile(`(?i)passw|secret|token|credential|(?:api|access|private)[-_]?key|authorization$`)
	// harmlessEnd marks a name whose value only says where a secret is, or how it is treated.
	harmlessEnd = regexp.MustCompile(`(?i)(?:file|path|dir|config|name|ref|ttl|-auth|expiration|syncs|period|version)$`)
	envName     = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
	assignment  = regexp.MustCompile(`([\w-]+)(=|: +| +)("[^"\n]*"|'[^'\n]*'|[^\s"']*)`)
	namedEntry  = regexp.MustCompile(`\bname"?: *["']?([\w.-]+)`)
	valueEntry  = regexp.MustCompile(`\bvalue"?: *`)
	mapEntry    = regexp.MustCompile(`^[\s-]*["']?([\w-]+)["']?:`)
)

func secretName(name string) bool {
	return secretWord.MatchString(name) && !harmlessEnd.MatchString(name)
}

// plainValue reports whether a value cannot be a secret. An empty one may be a mapping, whose keys are checked in turn.
func plainValue(value string) bool {
	value = strings.Trim(value, ` "'`)
	return value == "" || value == "true" || value == "false"
}

// Mask hides, in flags, YAML or an environment file, the values that may be secret: those whose name suggests it,
// those of a container's environment, and the passwords in URLs.
func Mask(text string) string {
	var out strings.Builder
	name := ""                    // of the last list entry that had one
	hiddenFrom, envFrom := -1, -1 // the indentation of the hidden value and of the env list that the line is in, if any
	for line := range strings.Lines(cluster.MaskLogins(text)) {
		body := strings.TrimRight(line, "\n")
		depth := len(body) - len(strings.TrimLeft(body, " -"))
		if hiddenFrom >= 0 && depth > hiddenFrom {
			continue // the rest of a hidden value that spans lines
		}
		hiddenFrom = -1
		if depth <= envFrom {
			envFrom = -1
		}
		if match := namedEntry.FindStringSubmatch(body); match != nil {
			name = match[1]
		}
		key := mapEntry.FindStringSubmatch(body)
		if key != nil && (key[1] == "env" || key[1] == "extraEnvs") {
			envFrom = depth
		}
		switch at := valueEntry.FindStringIndex(body); {
		case at != nil && (envFrom >= 0 || secretName(name) || envName.MatchString(name)):
			body, hiddenFrom = body[:at[1]]+masked, depth
		case key != nil && secretName(key[1]) && !plainValue(body[len(key[0]):]):
			body, hiddenFrom = key[0]+" "+masked, depth
		default:
			body = maskAssignments(body)
		}
		out.WriteString(body + line[len(strings.TrimRight(line, "\n")):])
	}
	return out.String()
}

func maskAssignments(line string) string {
	var out strings.Builder
	for {
		at := assignment.FindStringSubmatchIndex(line)
		if at == nil {
			return out.String() + line
		}
		name, separator := line[at[2]:at[3]], line[at[4]:at[5]]
		out.WriteString(line[:at[5]])
		if secretName(name) && !plainValue(line[at[6]:at[7]]) && (strings.TrimSpace(separator) != "" || strings.HasPrefix(name, "--")) {
			out.WriteString(masked)
			line = line[at[1]:]
		} else {
			line = line[at[5]:] // the value may hold flags of its own
		}
	}
}
