# The packages, with the dependencies, configuration files and install scripts of upstream's (kubernetes/release, cmd/krel/templates).
# They are built again whenever this file or one that they hold changes. repositories.sh signs and publishes them.

CNI_PLUGINS="host-local loopback ptp"

# package_version RELEASE PACKAGE
package_version() {
	local minor
	minor=$(minor_of "$1")
	case $2 in
	cri-tools) echo "1.$minor.0" ;;
	# It rises with every minor, as it does in most, and meets the floors in requirements.
	kubernetes-cni) if ((minor < 28)); then echo 1.1.1; else echo "1.$((minor - 26)).0"; fi ;;
	*) echo "$1" ;;
	esac
}

# revision RELEASE FORMAT. A release that upstream builds a second time has 2.1, and 1.29.4 stands for those.
revision() {
	local build=1.1
	[ "$1" != 1.29.4 ] || build=2.1
	if [ "$2" = rpm ]; then
		echo "150500.$build"
	elif (($(minor_of "$1") < 24)); then
		echo 00
	else
		echo $build
	fi
}

# requirements RELEASE PACKAGE prints lines of NAME [LEAST_VERSION].
requirements() {
	local minor cni=1.2.0
	minor=$(minor_of "$1")
	((minor >= 28)) || cni=1.1.1
	case $2 in
	kubelet) printf '%s\n' "iptables 1.4.21" "kubernetes-cni $cni" mount util-linux ;;
	kubeadm)
		((minor >= 30)) || printf '%s\n' "kubelet 1.19.0" "kubectl 1.19.0" "kubernetes-cni $cni"
		case $minor in
		1? | 2[0-4]) echo "cri-tools 1.19.0" ;;
		2[5-7]) echo "cri-tools 1.25.0" ;;
		2[89]) echo "cri-tools 1.28.0" ;;
		3[0-4]) echo "cri-tools 1.30.0" ;; # Builds since April 2026 need none from 1.32. The lab's up to 1.34 are older.
		esac
		;;
	esac
}

# package_tree RELEASE PACKAGE FORMAT prints a new directory that is laid out like the upstream package.
package_tree() {
	local tree plugin settings=/etc/default/kubelet units=usr/lib/systemd/system
	[ "$3" = deb ] || settings=/etc/sysconfig/kubelet
	tree=$(mktemp -d) && chmod 755 "$tree"
	case $2 in
	cri-tools) install -D "$CACHE/bin/crictl" "$tree/usr/bin/crictl" ;;
	kubernetes-cni)
		for plugin in $CNI_PLUGINS; do install -D "$CACHE/rootfs/usr/lib/cni/$plugin" "$tree/opt/cni/bin/$plugin"; done
		[ "$3" = rpm ] || install -Dm644 /dev/null "$tree/etc/cni/net.d/.kubernetes-cni-keep"
		;;
	*) install -D "$CACHE/k8s/v$1/bin/$2" "$tree/usr/bin/$2" ;;
	esac
	case $2 in
	kubelet)
		install -Dm644 "$HERE/node/kubelet.service" "$tree/$units/kubelet.service"
		echo KUBELET_EXTRA_ARGS= | install -Dm644 /dev/stdin "$tree$settings"
		mkdir -p "$tree/etc/kubernetes/manifests" "$tree/var/lib/kubelet"
		# These files came with pkgs.k8s.io, which begins at 1.24. kubeadm 1.21 refuses to join a node that has one.
		[ "$3" = rpm ] || (($(minor_of "$1") < 24)) || touch "$tree"/{etc/kubernetes/manifests,var/lib/kubelet}/.kubelet-keep
		;;
	kubeadm)
		sed "s|/etc/default/kubelet|$settings|" "$HERE/node/10-kubeadm.conf" | install -Dm644 /dev/stdin "$tree/$units/kubelet.service.d/10-kubeadm.conf"
		;;
	esac
	echo "$tree"
}

# unit_script CONDITION ARGUMENTS prints an install script that calls systemctl. None of upstream's restarts the kubelet.
unit_script() { printf 'if %s; then systemctl %s >/dev/null 2>&1 || :; fi\n' "$1" "$2"; }

deb_script() { { echo '#!/bin/sh' && unit_script "$2" "$3"; } | install -m755 /dev/stdin "$1"; }

# make_deb RELEASE PACKAGE DIRECTORY also writes the package's entry for the index, which takes seconds to work out.
make_deb() {
	local tree version depends file
	tree=$(package_tree "$1" "$2" deb) && mkdir "$tree/DEBIAN"
	version=$(package_version "$1" "$2")-$(revision "$1" deb)
	depends=$(requirements "$1" "$2" | sed 's/ \(.*\)/ (>= \1)/' | paste -sd,)
	file=$3/$2_${version}_amd64.deb
	printf '%s\n' "Package: $2" "Version: $version" "Architecture: amd64" "Maintainer: kubelab" "Installed-Size: $(du -sk "$tree" | cut -f1)" \
		${depends:+"Depends: $depends"} "Description: $2" >"$tree/DEBIAN/control"
	(cd "$tree" && find . -type f ! -path './DEBIAN/*' ! -path ./etc/default/kubelet -printf '%P\0' | xargs -0 md5sum >DEBIAN/md5sums)
	if [ "$2" = kubelet ]; then
		echo /etc/default/kubelet >"$tree/DEBIAN/conffiles"
		deb_script "$tree/DEBIAN/postinst" '[ "$1" = configure ]' "preset kubelet.service"
		deb_script "$tree/DEBIAN/prerm" '[ "$1" = remove ]' "disable --now kubelet.service"
		deb_script "$tree/DEBIAN/postrm" true daemon-reload
	fi
	dpkg-deb -Znone -b "$tree" "$file" >/dev/null
	{
		cat "$tree/DEBIAN/control"
		printf '%s\n' "Filename: amd64/${file##*/}" "Size: $(stat -c %s "$file")" "SHA256: $(openssl sha256 -r "$file" | cut -d' ' -f1)" ""
	} >"$file.entry"
	rm -rf "$tree"
}

# build_rpm TREE DIRECTORY reads the specification from standard input, and removes the tree.
build_rpm() {
	cat >"$1.spec"
	rpmbuild --quiet -bb --buildroot "$1" --define "_topdir $1.top" --define "_binary_payload w0.gzdio" --define "_build_id_links none" \
		--define "_rpmdir $2" --define "_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm" "$1.spec"
	rm -rf "$1" "$1.spec" "$1.top"
}

# make_rpm RELEASE PACKAGE DIRECTORY
make_rpm() {
	local tree
	tree=$(package_tree "$1" "$2" rpm)
	{
		printf '%s\n' "Name: $2" "Version: $(package_version "$1" "$2")" "Release: $(revision "$1" rpm)" "Summary: $2" "License: Apache-2.0" "AutoReqProv: no"
		requirements "$1" "$2" | sed '/^mount$/d; s/ / >= /; s/^/Requires: /'
		printf '%s\n' %description "$2" %files
		find "$tree" -type f -printf '/%P\n' | sed 's|^/etc/sysconfig/|%config(noreplace) &|'
		if [ "$2" = kubelet ]; then
			printf '%%dir %s\n' /etc/kubernetes /etc/kubernetes/manifests /var/lib/kubelet
			echo %post && unit_script '[ "$1" = 1 ]' "--no-reload preset kubelet.service"
			echo %preun && unit_script '[ "$1" = 0 ]' "--no-reload disable --now kubelet.service"
			echo %postun && unit_script true daemon-reload
		fi
	} | build_rpm "$tree" "$3"
}

# Every node is a Debian, so rpm has to be told what the system provides.
make_system_rpm() {
	printf '%s\n' "Name: system" "Version: 1" "Release: 1" "Summary: system" "License: Apache-2.0" \
		"Provides: iptables = 1.8.9, util-linux, /bin/sh" %description system %files | build_rpm "$(mktemp -d)" "$1"
}

packages_of() { echo "$CACHE/packages/$2/$1"; }

# need_packages RELEASE FORMAT
need_packages() {
	local dir recipe package
	dir=$(packages_of "$1" "$2")
	recipe=$(cat "$HERE"/{packages.sh,node/kubelet.service,node/10-kubeadm.conf} | sha256sum)
	[ "$(cat "$dir/recipe" 2>/dev/null)" = "$recipe" ] && [ "$dir/recipe" -nt "$CACHE/k8s/v$1/done" ] && return
	say "packaging Kubernetes $1 as $2"
	rm -rf "$dir" && mkdir -p "$dir/system"
	for package in kubeadm kubelet kubectl cri-tools kubernetes-cni; do "make_$2" "$1" $package "$dir"; done
	if [ "$2" = rpm ]; then make_system_rpm "$dir/system"; else rmdir "$dir/system"; fi
	echo "$recipe" >"$dir/recipe"
}
