package main

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// contents is what an image holds.
type contents struct {
	files      map[string]string // sources, by their path in the image
	entrypoint []string
}

func contentsOf(cache, name, tag string) (contents, error) {
	rootfs := filepath.Join(cache, "rootfs")
	busybox := filepath.Join(rootfs, "usr/bin/busybox")
	image := contents{files: map[string]string{}}
	var borrowed []string // from the nodes' own file system
	switch name {
	case "pause":
		// kubeadm's health check runs it with -v and expects it to exit.
		image.files["/bin/busybox"] = busybox
		image.entrypoint = []string{"/bin/busybox", "sh", "-c", `[ "$0" = -v ] || exec /bin/busybox sleep 2147483647`}
	case "busybox":
		image.files["/bin/busybox"], image.files["/bin/sh"] = busybox, busybox
	case "coredns":
		image.files["/coredns"], image.entrypoint = filepath.Join(cache, "bin/coredns"), []string{"/coredns"}
	case "haproxy":
		borrowed = []string{"/usr/sbin/haproxy"}
	case "etcd":
		programs, _ := filepath.Glob(filepath.Join(cache, "etcd", tag[:min(len(tag), len("3.5"))], "*")) // the pattern is valid
		if len(programs) == 0 {
			return image, fs.ErrNotExist
		}
		for _, program := range programs {
			image.files["/usr/local/bin/"+filepath.Base(program)] = program
		}
		borrowed = []string{"/usr/bin/getent"} // for the C library
	case "kube-proxy":
		modules, _ := filepath.Glob(filepath.Join(rootfs, "usr/lib/*/xtables/*")) // the pattern is valid
		for _, module := range modules {
			borrowed = append(borrowed, strings.TrimPrefix(module, rootfs))
		}
		for _, tool := range strings.Fields("conntrack iptables iptables-save iptables-restore ip6tables ip6tables-save ip6tables-restore") {
			borrowed = append(borrowed, "/usr/sbin/"+tool)
		}
		fallthrough
	default:
		image.files["/usr/local/bin/"+name] = filepath.Join(cache, "k8s", tag, "bin", name)
		borrowed = append(borrowed, "/usr/sbin/sshd") // for the C library
	}
	return image, image.borrow(rootfs, borrowed)
}

var library = regexp.MustCompile(`(/\S+) \(0x`)

// borrow adds programs of the nodes' file system, with the libraries that they need.
func (c contents) borrow(rootfs string, programs []string) error {
	if len(programs) == 0 {
		return nil
	}
	listing, _ := exec.Command("chroot", append([]string{rootfs, "ldd"}, programs...)...).Output() // it fails on what is no program
	for _, match := range library.FindAllSubmatch(listing, -1) {
		programs = append(programs, string(match[1]))
	}
	resolved, err := exec.Command("chroot", append([]string{rootfs, "readlink", "-f"}, programs...)...).Output()
	for i, path := range strings.Fields(string(resolved)) {
		c.files[programs[i]] = filepath.Join(rootfs, path)
	}
	return err
}
