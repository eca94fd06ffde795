package inventory

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ansibleSettings are what an ansible.cfg says about reaching hosts. Variables win over them.
var ansibleSettings = []string{"remote_user", "remote_port", "private_key_file", "ssh_args", "ssh_common_args", "ssh_extra_args"}

// findAnsibleConfig looks where Ansible does, and beside the inventory, as kubehop may be started anywhere.
func (r *reader) findAnsibleConfig(dir string) (*value, error) {
	paths := []string{os.Getenv("ANSIBLE_CONFIG")}
	for _, dir := range []string{".", dir} {
		// Anyone could have put a ProxyCommand into a directory such as /tmp.
		if info, err := os.Stat(dir); err == nil && info.Mode().Perm()&0o002 == 0 {
			paths = append(paths, filepath.Join(dir, "ansible.cfg"))
		}
	}
	for _, path := range append(paths, expandHome("~/.ansible.cfg")) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			text, err := r.readFile(path)
			if err != nil {
				return nil, err
			}
			return parseAnsibleConfig(place{file: path}, text)
		}
	}
	return nil, nil
}

// parseAnsibleConfig reads text that starts on the line after at. The settings' names are unique across sections.
func parseAnsibleConfig(at place, text string) (*value, error) {
	settings := &value{shape: mapping}
	sections := []*value{{shape: mapping}}
	for line := range strings.Lines(text) {
		at.line++
		line, _, _ = strings.Cut(line, " ;")
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			sections = append(sections, &value{shape: mapping})
		}
		i := strings.IndexAny(line, "=:")
		if name := strings.TrimSpace(line[:max(i, 0)]); slices.Contains(ansibleSettings, strings.ToLower(name)) {
			setting := &value{place: at, shape: scalar, text: strings.TrimSpace(line[i+1:])}
			settings.set(at, name, setting)
			sections[len(sections)-1].set(at, name, setting)
		}
	}
	for _, section := range sections {
		if err := section.checkRepeats(); err != nil {
			return nil, err
		}
	}
	return settings, nil
}
