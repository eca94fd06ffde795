package inventory

import (
	"os"
	"path/filepath"
	"strings"
)

// ansibleConfig is what an ansible.cfg says about reaching hosts. Variables win over it.
type ansibleConfig struct {
	user, port, keyFile            *value
	sshArgs, commonArgs, extraArgs *value
}

// findAnsibleConfig looks where Ansible does, and beside the inventory, as kubehop may be started anywhere.
func (r *reader) findAnsibleConfig(dir string) (ansibleConfig, error) {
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
			config := parseAnsibleConfig(place{file: path}, text)
			config.keyFile = besideFile(config.keyFile)
			return config, err
		}
	}
	return ansibleConfig{}, nil
}

// parseAnsibleConfig reads text that starts on the line after at. The settings' names are unique across sections.
func parseAnsibleConfig(at place, text string) ansibleConfig {
	settings := &value{shape: mapping}
	for line := range strings.Lines(text) {
		at.line++
		line, _, _ = strings.Cut(line, " ;")
		if i := strings.IndexAny(line, "=:"); i > 0 {
			settings.set(at, strings.TrimSpace(line[:i]), &value{place: at, shape: scalar, text: strings.TrimSpace(line[i+1:])})
		}
	}
	return ansibleConfig{
		user: settings.get("remote_user"), port: settings.get("remote_port"), keyFile: settings.get("private_key_file"),
		sshArgs: settings.get("ssh_args"), commonArgs: settings.get("ssh_common_args"), extraArgs: settings.get("ssh_extra_args"),
	}
}
