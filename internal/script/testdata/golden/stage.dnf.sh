set -eu
version=v1.33.4
dir=/var/lib/kubehop/v1.33.4
image_repository=registry.example
skip_images=coredns
patch_image=''
method=dnf
packages='kubeadm kubelet'
exact=''
source_file=/etc/kubernetes.source
move_to=https://new.example
mirror=https://mirror.example
key=KEY
fingerprint=F1

# file: lib/common
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin LC_ALL=C HOME=/root
umask 022

fail() { echo "error: $*" >&2; exit 1; }
has() { command -v "$1" >/dev/null; }

# Only these file systems: a plain sync would wait for every volume of every pod. Before coreutils 8.24 there is no other.
flush_under() { sync -f "$@" 2>/dev/null || sync; }
flush() { flush_under /etc /usr/bin /var/lib; }

# Exports the proxy variables among the lines of standard input.
take_proxies() {
	while read -r line || [ -n "$line" ]; do
		line=${line#export }
		name=${line%%=*} value=${line#*=}
		case $name in
		"$line" | [0-9]* | *[!A-Za-z0-9_]*) ;; # a comment, or else no assignment
		*_proxy | *_PROXY) value=${value#[\"\']}; export "$name=${value%[\"\']}" ;;
		esac
	done
}

# Runs a download with the node's own proxy settings, which go no further.
download() (
	[ ! -r /etc/environment ] || take_proxies </etc/environment
	"$@"
)

get_url() { download curl -fsSL --netrc-optional --connect-timeout 15 --speed-limit 1 --speed-time 60 "$@"; }

main_pid() { systemctl show -p MainPID "$1" | cut -d= -f2; }

# Prints a running unit's arguments, one a line.
args_of() { tr '\0' '\n' 2>/dev/null <"/proc/$(main_pid "$1")/cmdline" | tail -n +2; }
kubelet_args() { args_of kubelet; }

take_proxies_of() {
	take_proxies <<ENVIRONMENT
$(tr '\0' '\n' 2>/dev/null <"/proc/$(main_pid "$1")/environ")
ENVIRONMENT
}

# Prints the kubelet that runs, or else the one that its unit would start, unless that is a wrapper.
real_kubelet() {
	{
		readlink "/proc/$(main_pid kubelet)/exe" | sed 's/ (deleted)$//'
		systemctl show -p ExecStart kubelet | sed -n 's/.*path=\([^ ;]*\).*/\1/p'
	} 2>/dev/null | awk '/\/kubelet$/ && !seen++'
}

# kubeadm looks in PATH for the kubelet, whose version it asks from 1.35, and for crictl, which often lies beside that.
# The directory comes first only if it must, to win over a stale kubelet.
add_kubelet_to_path() {
	set -- "$(real_kubelet)"
	[ -n "$1" ] || return 0
	if [ "$(readlink -f "$(command -v kubelet || echo "$1")")" = "$(readlink -f "$1")" ]; then PATH=$PATH:${1%/*}; else PATH=${1%/*}:$PATH; fi
}

# same_label OLD NEW gives a file the SELinux label of the one that it is about to replace, rather than its directory's.
same_label() { [ ! -e /sys/fs/selinux/enforce ] || [ ! -e "$1" ] || chcon --reference="$1" "$2" || echo "note: $1 loses its SELinux label"; }

# rename_over NEW FILE puts NEW, which lies beside FILE, in its place. A crash leaves the old file or the new.
rename_over() { same_label "$2" "$1" && flush && mv "$1" "$2"; }

# file: lib/packages
# What all package managers share. Releases are listed and fetched through a private source. The node's own stays on the
# old minor until its kubelet moves, so that a routine update cannot put a kubelet ahead of the API server.

# A repository for one minor, at pkgs.k8s.io or a mirror of it. CRI-O's are laid out alike, and are not ours to move.
per_minor='(core|k8s|kube).*/v1\.[0-9]+/'
not_ours='^[[:space:]]*#|cri-o'
public='https?://(pkgs\.k8s|pkgs\.kubernetes|packages\.kubernetes)\.io'
closed='(apt|yum)\.kubernetes\.io|packages\.cloud\.google\.com'
legacy='(apt|yum)\.kubernetes\.io|kubernetes-(xenial|el7)'

retarget() { sed -E -e "/$not_ours/b" -e "\@$per_minor@ s@/v1\.[0-9]+/@/v1.$1/@g"; }
minor_of_version() { echo "$version" | cut -d. -f2; }
moved_url() { echo "$move_to/core:/stable:/v1.$1/$2/"; }

# Prints the Kubernetes source alone, for minor $1.
source_for() {
	[ -f "$source_file" ] || fail "no $method source offers kubeadm"
	if [ -n "$move_to" ]; then moved_source "$1"; else own_source | retarget "$1"; fi | mirror=$mirror public=$public awk '
		ENVIRON["mirror"] != "" && match($0, ENVIRON["public"]) { $0 = substr($0, 1, RSTART - 1) ENVIRON["mirror"] substr($0, RSTART + RLENGTH) } 1'
}

# rewrite FILE COMMAND...: passes a file through a command. A crash leaves the old text or the new.
rewrite() {
	real=$(readlink -f "$1")
	shift
	cp -p "$real" "$real.kubehop~" # a suffix that package managers ignore
	"$@" <"$real" >"$real.kubehop~"
	flush
	if cmp -s "$real" "$real.kubehop~"; then rm "$real.kubehop~"; else mv "$real.kubehop~" "$real"; fi
	flush
}

retarget_own_source() { rewrite "$source_file" retarget "$(minor_of_version)"; }

source_kind() {
	own=$(own_source)
	if echo "$own" | grep -Eq "$public"; then echo public
	elif echo "$own" | grep -Eq "$per_minor"; then echo other
	elif echo "$own" | grep -v ^gpgkey | grep -Eq "$closed"; then echo closed
	elif echo "$own" | grep -Eq "$legacy"; then echo legacy
	else echo other
	fi
}

# begin_listing FIRST LAST makes a scratch directory, and narrows the minors to one where a single repository holds them all.
begin_listing() {
	first=$1 last=$2
	[ -f "$source_file" ] || fail "no $method source offers kubeadm"
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	chmod 755 "$scratch"
	[ "$(source_for 1)" != "$(source_for 2)" ] || last=$first
}

encoded() { base64 | tr -d '\n'; }

offers() {
	begin_listing "$@"
	kind=$(source_kind)
	echo "source $kind"
	trusted_keys
	[ "$kind" = closed ] && [ -z "$move_to" ] || list_offers
}

served_keys() {
	begin_listing "$@"
	for minor in $(seq "$last" -1 "$first"); do echo "$(key_url "$minor") $scratch/$minor.key"; done | download get_keys >/dev/null 2>&1 || true
	for file in "$scratch"/*.key; do
		[ ! -s "$file" ] || echo "key $(head -c 65536 "$file" | encoded)"
	done
}

# Downloads each line's URL to its FILE. A URL may hold a password, so it stays off the command line.
curl_each() {
	sed -e 's/["\\]/\\&/g' -e 's/^\(.*\) \(.*\)/url = "\1"\noutput = "\2"/' |
		timeout 20 curl -gfsL -K - --netrc-optional --connect-timeout 3 --max-time 5
}

wanted_minors() {
	{
		minor_of_version
		printf '%s\n' $exact | sed -n 's/.*=1\.\([0-9]*\)\..*/\1/p'
	} | sort -u
}

exact_version() { printf '%s\n' $exact | sed -n "s/^$1=//p"; }

# Prints a package's full version. The revision differs from release to release.
full_version() {
	want=$(exact_version "$1")
	available "$1" | awk -v exact="$want" -v release="${version#v}-" '
		!found && (exact == "" ? index($0, release) == 1 : $0 == exact) {print; found = 1}' | grep . ||
		fail "the package source has no $1 ${want:-${version#v}}"
}

# Prints NAME=VERSION for each package. A kubectl that is ahead, or that a rollback finds unchanged, may be from elsewhere.
wanted_packages() {
	for package in $packages; do
		have=$(installed_version "$package")
		[ -z "$exact" ] || [ "$package" != kubectl ] || [ "$have" != "$(exact_version kubectl)" ] || available kubectl | grep -qxF "$have" || continue
		full=$(full_version "$package") || exit
		[ -z "$exact" ] && newer "$have" "$full" || echo "$package=$full"
	done
}

# The kubelet's package applies systemd's presets when it is installed, and those may disable every unit that they do not
# name. The note outlives a crash.
note_enabled() {
	[ "$(systemctl is-enabled kubelet 2>/dev/null)" = enabled ] || return 0
	touch "$dir/kubelet-enabled"
	flush
}

keep_enabled() {
	[ -e "$dir/kubelet-enabled" ] || return 0
	[ "$(systemctl is-enabled kubelet 2>/dev/null)" = enabled ] || systemctl enable -q kubelet
}

# file: lib/rpm-source
# The .repo files of dnf, yum and zypper, and the keys that rpm trusts.

# Prints the settings of the section whose URL matches $1, an enabled one if there is one. Each takes one line.
section() {
	pattern=$1 awk '
		function end() { if (ours && (best == "" || bestOff && !off)) { best = text; bestOff = off } }
		/^[ \t]*([#;]|$)/ { next }
		/^\[/ { end(); text = ""; ours = off = 0; next }
		/^[ \t]/ { text = text $0; next }
		{ sub(/[ \t]*=[ \t]*/, "="); text = text (text == "" ? "" : "\n") $0 }
		/^baseurl=/ && $0 ~ ENVIRON["pattern"] && !/cri-o/ { ours = 1 }
		/^enabled=(0|[Ff]alse|no)/ { off = 1 }
		END { end(); if (best != "") print best }' "$source_file"
}

own_source() { section "$per_minor" | grep . || section 'kubernetes|k8s'; }

# The proxy and the like stay.
moved_source() {
	echo "baseurl=$(moved_url "$1" rpm)"
	own_source | grep -Ev '^(baseurl|username|password)=' || true
}

# write_repositories DIRECTORY MINOR...: they check signatures, against the keys that the node trusts or is about to.
write_repositories() {
	repositories=$1
	shift
	install -d -m 700 "$repositories"
	{ [ -z "$key" ] && stored_keys '' || echo "$key"; } >"$private/key.asc"
	for minor; do
		settings=$(source_for "$minor")
		{
			printf '%s\n' "[kubehop-$minor]" "name=kubehop-$minor" enabled=1 gpgcheck=1 "gpgkey=file://$private/key.asc" skip_if_unavailable=1
			echo "$settings" | grep -Ev '^(name|enabled|gpgcheck|pkg_gpgcheck|gpgkey|skip_if_unavailable|exclude|excludepkgs|autorefresh|service)='
		} >"$repositories/$minor.repo"
	done
}

with_moved_source() {
	url=$(moved_url "$(minor_of_version)" rpm) legacy=$legacy awk '
		function end(  i, dead) {
			for (i = 1; i <= count; i++) {
				if (held[i] !~ /^[ \t]+[^ \t]/) dead = old && held[i] ~ /^(baseurl|gpgkey|gpgcheck|username|password)[ \t]*=/
				print (dead ? "# " : "") held[i]
				if (old && i == 1) printf "baseurl=%s\ngpgcheck=1\ngpgkey=%srepodata/repomd.xml.key\n", ENVIRON["url"], ENVIRON["url"]
			}
			count = old = 0
		}
		/^\[/ { end() }
		/^baseurl/ && $0 ~ ENVIRON["legacy"] { old = 1 }
		{ held[++count] = $0 }
		END { end() }' | retarget "$(minor_of_version)"
}

move_source() { rewrite "$source_file" with_moved_source; }

# Prints rpm's names for the keys whose ID ends in $1.
key_packages() { rpm -q gpg-pubkey --qf '%{NAME}-%{VERSION}-%{RELEASE}\n' | grep -Ei "^gpg-pubkey-[0-9a-f]*$1-" || true; }
stored_keys() { for name in $(key_packages "$1"); do rpm -q "$name" --qf '%{DESCRIPTION}\n'; done; }

# The source's own key is the one that signed the kubelet.
trusted_keys() {
	signer=$(rpm -qi kubelet | sed -n 's/.*Key ID [0-9a-f]*\([0-9a-f]\{8\}\).*/\1/p' | head -n 1)
	for name in $(key_packages ''); do
		case $name in *"${signer:-none}"-*) role=keyring ;; *) role=shared ;; esac
		echo "$role $(rpm -q "$name" --qf '%{DESCRIPTION}\n' | encoded) $name"
	done
	# Only rpm's debug output has its verdict on an installed package's signature.
	rpm -qvv kubelet 2>&1 | sed -En 's/.*(Header .*[Ss]ignature.*: (NOTTRUSTED|BAD)).*/refused \1/p'
}

key_url() { source_for "$1" | sed -n 's/^baseurl=\([^ ,?]*\).*/\1/p' | sed -e "s/\$basearch/$(uname -m)/" -e 's|/*$|/repodata/repomd.xml.key|'; }

get_keys() {
	proxy=$({ own_source; cat /etc/dnf/dnf.conf /etc/yum.conf || true; } | sed -n 's/^proxy *= *//p' | head -n 1)
	[ -n "$proxy" ] || ! grep -qs '^PROXY_ENABLED="*yes' /etc/sysconfig/proxy || proxy=$(sed -n 's/^HTTPS_PROXY=//p' /etc/sysconfig/proxy | tr -d '"')
	case $proxy in *://*) export http_proxy="$proxy" https_proxy="$proxy" ;; esac
	curl_each
}

# rpm ignores a newer copy of a key that it has, so the old one goes first, once an empty database has taken the new.
trust_key() {
	mkdir -p "$dir"
	echo "$key" >"$dir/key.asc"
	rm -rf "$dir/key-trial"
	rpm_when_unlocked --dbpath "$dir/key-trial" --import "$dir/key.asc"
	for name in $(key_packages "$(echo "$fingerprint" | tail -c 9)"); do rpm_when_unlocked -e --allmatches "$name"; done
	rpm_when_unlocked --import "$dir/key.asc"
	flush
}

# file: lib/rpm
# What dnf, yum and zypper share. Each defines private_source, list_kubeadm, available and get_packages, and downloads with
# the node's settings. rpm itself installs the staged files, so no exclude or lock is lifted, and a crash can lose none.

installed_version() { rpm -q "$1" --qf '%{VERSION}-%{RELEASE}\n' | grep '^[0-9]' | sort -V | tail -n 1; }
newer() { [ "$1" != "$2" ] && [ "$(printf '%s\n' "$1" "$2" | sort -V | tail -n 1)" = "$1" ]; }

list_offers() {
	private_source "$scratch" $(seq "$first" "$last")
	list_kubeadm 2>"$scratch/output" >"$scratch/listed" || true
	sed -e 's/-[^-]*$//' -e 's/^/offer /' "$scratch/listed"
	# pkgs.k8s.io answers 403 for a minor that does not exist.
	for minor in $(seq "$first" "$last"); do
		! grep -q "^1\.$minor\." "$scratch/listed" || continue
		output=$(grep -E "kubehop-$minor([^0-9]|\$)|/v1\.$minor/" "$scratch/output") || continue
		echo "$output" | grep -Eqi '(code:|error:?) 40[34]|repomd.xml. not found|type can.t be determined|permission to access .* denied' ||
			echo "fault $minor $({ echo "$output" | grep -Ei 'signature|curl error|failed' || echo "$output"; } | head -n 1)"
	done
}

package_run_is_live() {
	for file in /run/zypp.pid /run/yum.pid /var/lib/dnf/rpmdb_lock.pid; do
		pid=$(cat "$file" 2>/dev/null) || continue
		! grep -Eqsi 'zypp|yast|yum|dnf|packagekit|python' "/proc/${pid:-0}/cmdline" || return 0
	done
	return 1
}

# rpm waits for its lock only at a terminal. It also names the lock when its database is read-only.
rpm_when_unlocked() {
	waited=0
	while :; do
		if ! package_run_is_live; then
			output=$(rpm "$@" 2>&1) && break
			case $output in *'transaction lock'*'temporarily unavailable'*) ;; *) echo "$output"; fail "rpm did not finish" ;; esac
		fi
		[ $waited -gt 0 ] || echo "waiting for another package run"
		[ $((waited += 2)) -le 600 ] || fail "Could not get lock of rpm"
		sleep 2
	done
	[ -z "$output" ] || echo "$output"
}

# rpm -K passes a package that has no signature at all.
verify() {
	output=$(rpm -Kv "$1" 2>&1) && echo "$output" | grep -Eqi 'signature, key (ID|fingerprint).*: OK$' ||
		{ echo "$output"; fail "${1##*/} is not signed by a key that the node trusts"; }
}

# Moves what has been downloaded to stage/rpm/NAME.rpm.
collect() {
	find "$private" -type f -name '*.rpm' | while read -r file; do
		verify "$file"
		mv "$file" "$dir/stage/rpm/$(rpm -qp "$file" --qf '%{NAME}').rpm"
	done
}

extract() {
	if command -v cpio >/dev/null; then
		rpm2cpio "$dir/stage/rpm/$1.rpm" | cpio -i --quiet --to-stdout "./usr/bin/$1"
	else
		rpm2archive - <"$dir/stage/rpm/$1.rpm" | tar -xzO "./usr/bin/$1"
	fi
}

fetch() {
	private_source "$dir/stage/source" $(wanted_minors)
	mkdir "$dir/stage/rpm"
	list_kubeadm >/dev/null || true # says why, if a repository cannot be read
	wanted=$(wanted_packages)
	echo "$wanted" >"$dir/stage/wanted"
	for program in kubeadm kubelet; do
		echo "$wanted" | grep -q "^$program=" || wanted="$wanted $program=$(full_version $program)"
	done
	get_packages $wanted
	collect
	rm -rf "$private"
	for program in kubeadm kubelet; do extract $program >"$dir/stage/bin/$program"; done
}

staged_files() { sed "s|\(.*\)=.*|$dir/stage/rpm/\1.rpm|" "$dir/stage/wanted"; }

# Prints the packages that these files need, and that the node lacks or has too old.
unmet() { rpm -U --test --replacepkgs --oldpackage "$@" 2>&1 | awk '/ is needed by / {print $1}' | sort -u; }

# The flags make a second run finish a transaction that was interrupted, which leaves two versions installed.
install_programs() {
	set -- $(staged_files)
	needed=" $(unmet "$@" | tr '\n' ' ')"
	for file in "$dir"/stage/rpm/*.rpm; do
		name=$(basename "$file" .rpm)
		case $name in kubeadm | kubelet | kubectl) continue ;; esac
		case $needed in *" $name "*) ;; *) [ "$(rpm -q "$name" | wc -l)" -gt 1 ] || continue ;; esac
		set -- "$@" "$file"
	done
	note_enabled
	trap keep_enabled EXIT
	rpm_when_unlocked -Uv --replacepkgs ${exact:+--oldpackage} "$@"
	keep_enabled
	trap - EXIT
	move_locks $(for file; do basename "$file" .rpm; done)
	retarget_own_source
}

# move_locks PACKAGE...: version locks follow the installed version. zypper's locks are by name, and stay as they are.
move_locks() {
	lists=$(sed -n 's/^locklist *= *//p' /etc/dnf/plugins/versionlock.conf /etc/yum/pluginconf.d/versionlock.conf 2>/dev/null || true)
	for package; do
		now=$(installed_version "$package")
		for list in $lists; do
			[ ! -f "$list" ] || rewrite "$list" sed -E "s/^(([0-9]+:)?$package-([0-9]+:)?)[0-9].*/\1$now.*/"
		done
		[ ! -f /etc/dnf/versionlock.toml ] || rewrite /etc/dnf/versionlock.toml awk -v name="\"$package\"" -v now="$now" '
			$1 == "name" { ours = $3 == name }
			$1 == "key" || $1 == "comparator" { last[$1] = $3 }
			ours && $1 == "value" && last["key"] == "\"evr\"" && last["comparator"] == "\"=\"" { $0 = "value = \"" now "\"" } 1'
	done
}

# file: lib/yum-family
# What dnf and yum share. Each defines private_manager and download_only.

private_source() {
	private=$1
	shift
	write_repositories "$private/repos" "$@"
}

# A line that is too long is folded, so the listing is read as words.
listed() {
	private_manager list --showduplicates "$1" | tr -s ' \t' '\n' | awk -v name="$1." '
		index(package, name) == 1 && package !~ /\.src$/ && /^kubehop-/ { sub(/^0:/, "", version); print version }
		{ package = version; version = $0 }' | sort -urV
}

list_kubeadm() { listed kubeadm; }
available() { listed "$1" 2>/dev/null; }

get_packages() {
	for action in install reinstall downgrade; do
		names=""
		for package; do
			have=$(installed_version "${package%=*}") needs=install
			[ "$have" != "${package#*=}" ] || needs=reinstall
			! newer "$have" "${package#*=}" || needs=downgrade
			[ $needs != $action ] || names="$names ${package%=*}-${package#*=}"
		done
		[ -z "$names" ] || { download_only $action $names; collect; }
	done
}

# file: methods/dnf
# dnf 4 or 5 with repositories, cache, logs and locks of its own under $private.
private_manager() {
	case $(readlink -f "$(command -v dnf)") in
	*dnf5) set -- '--setopt=disable_excludes=*' "--setopt=system_cachedir=$private/cache" "$@" ;;
	*) set -- --disableexcludes=all "--setopt=persistdir=$private/state" "$@" ;;
	esac
	download dnf -y --noplugins "--setopt=reposdir=$private/repos" "--setopt=cachedir=$private/cache" "--setopt=logdir=$private/log" \
		--setopt=install_weak_deps=0 --setopt=keepcache=1 --setopt=timeout=15 "$@"
}

download_only() { private_manager "--setopt=destdir=$private/downloads" "$@" --downloadonly; }

# file: lib/stage
kubeadm=$dir/stage/bin/kubeadm

# Fetches the release, unless it was staged in the same way and the files below stage/$1 are whole: a power cut may have
# truncated them.
need_staged() {
	add_kubelet_to_path
	way=$(printf '%s\n' "$method" $exact)
	if [ "$(cat "$dir/stage/method" 2>/dev/null)" = "$way" ] &&
		grep -F "$dir/stage/$1" "$dir/stage.sha256" 2>/dev/null | sha256sum -c --status 2>/dev/null; then return; fi
	rm -rf "$dir/stage" "$dir/stage.sha256"
	mkdir -p "$dir/stage/bin"
	echo "$way" >"$dir/stage/method"
	fetch
	chmod 755 "$dir"/stage/bin/*
	found=$("$kubeadm" version -o short) || fail "the staged kubeadm does not run; see whether noexec or fapolicyd forbids programs in ${dir%/*}"
	[ "$found" = "$version" ] || [ -n "$exact" ] || fail "the staged kubeadm is $found, not $version"
	find "$dir/stage" -type f ! -name '*.bin' ! -name lock -exec sha256sum {} + >"$dir/stage.new"
	flush
	mv "$dir/stage.new" "$dir/stage.sha256"
}

# file: lib/settings
# What the node's YAML and TOML files say. kubehop parses them just before it starts the job, and sends the values as the
# job's input, which is never shown: a proxy's URL may hold a password.
endpoint="" snapshotter="" api_server="" api_port="" proxies="" etcd_manifest="" kubeadm_config="" next_images="" trial_dir="" admin_conf=""
next_etcd="" next_apiserver="" next_controller="" next_scheduler="" present_etcd="" present_apiserver="" present_controller="" present_scheduler=""
other_api_servers=false may_restart_kubelet=false
# shellcheck source=/dev/null
. "${0%/*}/input"
[ -n "$endpoint" ] || fail "the node's settings did not arrive"

# file: lib/runtime
add_kubelet_to_path

case $endpoint in
*dockershim* | *cri-docker*) runtime=docker ;;
*crio*) runtime=crio ;;
*) runtime=containerd ;;
esac

cri() { crictl -r "$endpoint" -i "$endpoint" "$@"; }
containerd() { ctr -a "${endpoint#unix://}" -n k8s.io "$@"; }

# unpack_with_ctr pull|import ARGUMENT... From containerd 2, ctr leaves these to a service that can unpack only for
# overlayfs. --local keeps them in ctr, where they always were before 1.7 brought that flag.
unpack_with_ctr() (
	action=$1
	shift
	! containerd images "$action" --help 2>/dev/null | grep -q -e '--local' || set -- --local "$@"
	containerd images "$action" ${snapshotter:+--snapshotter "$snapshotter"} "$@"
)

# Prints an image's name with its registry in front.
full_name() {
	case $1 in */*) ;; *) set -- "library/$1" ;; esac
	case ${1%%/*} in *[.:]* | localhost) echo "$1" ;; *) echo "docker.io/$1" ;; esac
}

# Prints the name under which containerd has an image. One that is pinned by its digest is listed without its tag.
containerd_name() (
	full=$(full_name "$1")
	for name in $(containerd images ls -q 2>/dev/null); do
		case $name in "$1" | "$full" | *@"${1##*@}") echo "$name"; exit 0 ;; esac
	done
	exit 1
)

has_image() {
	case $runtime in
	docker) docker image inspect "$1" || cri inspecti -q "$1" ;;
	crio) cri inspecti -q "$1" || podman image exists "$1" || skopeo inspect --raw "containers-storage:$1" ;;
	containerd) cri inspecti -q "$1" || containerd_name "$1" ;;
	esac
} >/dev/null 2>&1

# Each of these pulls an image without crictl.
pull_docker() { fail "this node has neither docker nor a crictl that works, one of which pulls images"; }
pull_crio() {
	take_proxies_of crio
	if has podman; then
		podman pull "$1"
	else
		has skopeo || fail "this node has no podman, no skopeo and no crictl that works, one of which pulls images"
		skopeo copy "docker://$1" "containers-storage:$1"
	fi
}
pull_containerd() {
	has ctr || fail "this node has neither ctr nor a crictl that works, one of which pulls images"
	set -- "$(full_name "$1")"
	registry=${1%%/*}
	case " ${cri_only_registries:-} " in
	*" $registry "* | *" * "*) fail "containerd's configuration has mirrors or logins that ctr would bypass; install crictl" ;;
	esac
	for hosts in $(echo "${hosts_dirs:-/etc/containerd/certs.d}" | tr : ' '); do
		[ -d "$hosts/$registry" ] || [ -d "$hosts/${registry%:*}_${registry##*:}_" ] || [ -d "$hosts/_default" ] || continue
		set -- --hosts-dir "$hosts" "$1"
		break
	done
	take_proxies_of containerd
	unpack_with_ctr pull "$@"
}

# crictl has the runtime itself pull, with all its settings. But from 1.26 it speaks only version 1 of the CRI, which
# dockershim, older cri-dockerd and containerd before 1.6 do not.
pull_image() (
	if [ $runtime = docker ] && has docker; then
		docker pull "$1" >/dev/null
		exit
	fi
	if has crictl; then
		said=$(cri pull "$1" 2>&1) && exit 0
		echo "$said" >&2
		case $said in *'unknown service'*) ;; *) exit 1 ;; esac
	fi
	"pull_$runtime" "$1" >/dev/null
)

need_image() { has_image "$1" || pull_image "$1" || fail "failed to pull image $1"; }

# file: lib/load-image
# Each of these loads the archive $1, which names the image $2.
load_containerd() {
	has ctr || fail "this node has no ctr, which imports the bundle's images into containerd"
	unpack_with_ctr import "$1"
}
load_crio() {
	if has skopeo; then
		skopeo copy "docker-archive:$1" "containers-storage:$2"
	else
		has podman || fail "this node has neither skopeo nor podman, one of which imports the bundle's images into CRI-O"
		podman load -i "$1"
	fi
}
load_docker() {
	has docker || fail "this node has no docker, which imports the bundle's images"
	docker load -i "$1"
}

# file: steps/stage
need_staged ""

skipped() { for name in $skip_images; do case $1 in *"/$name:"*) return 0 ;; esac; done; return 1; }

# Packs an image of the bundle as `docker save` would, under this cluster's name for it and no other, and loads that.
import_image() (
	cd "$dir/bundle/images" || exit
	blobs=${1##*/}
	[ -f "$blobs" ] || fail "the bundle lacks the image $1"
	has tar || fail "this node has no tar, which packs the bundle's images"
	trap 'rm -f manifest.json image.tar' EXIT
	printf '[{"Config":"%s","RepoTags":["%s"],"Layers":[%s]}]\n' \
		"$(head -n 1 "$blobs")" "$1" "$(sed '1d; s/.*/"&"/' "$blobs" | paste -sd , -)" >manifest.json &&
		sort -u "$blobs" | tar -cf image.tar manifest.json -T - || fail "failed to pack image $1"
	"load_$runtime" "$PWD/image.tar" "$1" >/dev/null || fail "failed to import image $1"
)

# The last resort without crictl. From 1.31 kubeadm has the runtime pull, but also the images that this node does not use.
pull_with_kubeadm() {
	! has crictl && [ $runtime != docker ] || return 1
	echo "pulling all images with kubeadm"
	output=$("$kubeadm" config images pull "$@" --cri-socket "$endpoint" 2>&1) && return 0
	echo "$output"
	skipped "$(echo "$output" | grep 'failed to pull image')"
}

get_image() {
	if has_image "$1"; then
		return 0
	elif [ -d "$dir/bundle/images" ]; then
		echo "importing $1"
		import_image "$1" || exit 1
	else
		echo "pulling $1"
		pull_image "$1"
	fi
}

set -- --kubernetes-version "$version" ${image_repository:+--image-repository "$image_repository"}
images=$("$kubeadm" config images list "$@")
for image in $images; do
	skipped "$image" || get_image "$image" || { pull_with_kubeadm "$@" && break; } || fail "failed to pull image $image"
done
[ -z "$patch_image" ] || get_image "$patch_image" || fail "failed to pull image $patch_image"
echo "staged $version"
