package inventory

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

func readFuryctl(r *reader, document *value) error {
	spec, err := specOf(document)
	if err != nil {
		return err
	}
	// The distribution shares major and minor with its Kubernetes, but not the patch.
	r.Format, r.Distribution = "furyctl-onpremises", r.resolveFuryctl(spec.get("distributionVersion")).word()
	kubernetes := spec.get("kubernetes")
	access, err := r.furyctlAccess(kubernetes)
	if err != nil {
		return err
	}
	masterRoles, etcd := []Role{ControlPlane}, kubernetes.get("etcd", "hosts")
	if !etcd.is(list) || len(etcd.items) == 0 {
		masterRoles = append(masterRoles, Etcd)
	}
	if err := r.addFuryctlHosts(kubernetes.get("masters", "hosts"), access, masterRoles...); err != nil {
		return err
	}
	if len(r.drafts) == 0 {
		return spec.fault("list the control planes there, and check the indentation", "there are no spec.kubernetes.masters.hosts")
	}
	if err := r.addFuryctlHosts(etcd, access, Etcd); err != nil {
		return err
	}
	groups, err := kubernetes.get("nodes").elements("spec.kubernetes.nodes")
	if err != nil {
		return err
	}
	for _, group := range groups {
		if err := r.addFuryctlHosts(group.get("hosts"), access, Worker); err != nil {
			return err
		}
	}
	return nil
}

// furyctlAccess returns what all hosts share. The file has no port or jump host, except in its text for ansible.cfg.
func (r *reader) furyctlAccess(kubernetes *value) (draft, error) {
	var access draft
	access.user, access.keyFile = r.resolveFuryctl(kubernetes.get("ssh", "username")), r.resolveFuryctl(kubernetes.get("ssh", "keyPath"))
	if path := access.keyFile.word(); strings.HasPrefix(path, "./") || strings.HasPrefix(path, "../") {
		access.keyFile = besideFile(access.keyFile)
	}
	if text := r.resolveFuryctl(kubernetes.get("advancedAnsible", "config")); text.given() {
		config, err := parseAnsibleConfig(text.place, text.text)
		if err != nil {
			return access, err
		}
		access.port = config.get("remote_port")
		access.sshArgs = []*value{config.get("ssh_args"), config.get("ssh_common_args"), config.get("ssh_extra_args")}
		if text.unreadable != nil {
			access.sshArgs = []*value{text}
		}
	}
	return access, nil
}

func (r *reader) addFuryctlHosts(list *value, access draft, roles ...Role) error {
	hosts, err := list.elements("hosts")
	if err != nil {
		return err
	}
	for _, host := range hosts {
		d := access
		d.place, d.roles, d.address = host.place, roles, r.resolveFuryctl(host.get("ip"))
		if d.name, err = r.resolveFuryctl(host.get("name")).read("name"); err != nil {
			return err
		}
		r.drafts = append(r.drafts, &d)
	}
	return nil
}

var furyctlReference = regexp.MustCompile(`\{(env|file|path|https?)://([^{}]*)\}`)

// resolveFuryctl fills in the dynamic values of a field that is needed. It never downloads.
func (r *reader) resolveFuryctl(v *value) *value {
	if v.is(mapping) && len(v.fields) == 1 && strings.Contains(v.fields[0].name, "://") {
		return v.unknown("put quotes around it", "without quotes, YAML reads a {dynamic://value} as a map")
	}
	if !v.is(scalar) || v.unreadable != nil {
		return v
	}
	var unknown *value
	text := furyctlReference.ReplaceAllStringFunc(v.text, func(reference string) string {
		if unknown != nil {
			return ""
		}
		match := furyctlReference.FindStringSubmatch(reference)
		part := r.followFuryctl(v, match[1], match[2])
		if part.unreadable != nil {
			unknown = part
		}
		return strings.TrimRight(part.text, "\n")
	})
	return firstGiven(unknown, v.withText(text))
}

func (r *reader) followFuryctl(v *value, scheme, target string) *value {
	switch scheme {
	case "env":
		if text := os.Getenv(target); text != "" {
			return v.withText(text)
		}
		return v.unknown("export it, or write the value itself", "the environment variable %.60q is not set", target)
	case "path":
		return v.withText(absolutePath(filepath.Join(filepath.Dir(v.file), target)))
	case "file":
		path := expandHome(besideFile(v.withText(target)).text)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			if text, err := r.readFile(path); err == nil {
				return v.withText(text)
			}
		}
		return v.unknown("check the file, or write the value itself", "the file %q cannot be read", path)
	}
	return v.unknown("write the value itself", "the value would have to be downloaded, which kubehop never does")
}
