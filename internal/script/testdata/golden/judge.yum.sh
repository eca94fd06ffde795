set -eu
version=v1.33.4
dir=/var/lib/kubehop/v1.33.4
moves_kubelet=true
leaves_cgroup_v1=false
method=yum
packages='kubeadm kubelet'
exact=''
source_file=/etc/kubernetes.source
move_to=https://new.example
mirror=https://mirror.example
key=KEY
fingerprint=F1
dropped_flags=''
added_flags=''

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

# file: lib/settings
# What the node's YAML and TOML files say. kubehop parses them just before it starts the job, and sends the values as the
# job's input, which is never shown: a proxy's URL may hold a password.
endpoint="" snapshotter="" api_server="" api_port="" proxies="" etcd_manifest="" kubeadm_config="" next_images="" trial_dir="" admin_conf=""
next_etcd="" next_apiserver="" next_controller="" next_scheduler="" present_etcd="" present_apiserver="" present_controller="" present_scheduler=""
other_api_servers=false may_restart_kubelet=false
# shellcheck source=/dev/null
. "${0%/*}/input"
[ -n "$endpoint" ] || fail "the node's settings did not arrive"

# file: lib/components
# Prints the process of one of this node's own static pods. A guest cluster's has a network of its own.
component_pid() {
	for pid in $(pgrep -f "^(/usr/local/bin/)?$1 .*--"); do
		[ "$(readlink "/proc/$pid/ns/net")" != "$(readlink /proc/1/ns/net)" ] || { echo "$pid"; return 0; }
	done
	return 1
}

# Without pgrep every component seems to be gone.
need_pgrep() { command -v pgrep >/dev/null || fail "this node has no pgrep, which finds the control plane's processes; install procps"; }

gone() { ! component_pid "$1"; }

# replaced COMPONENT PID: another process of it runs.
replaced() { [ "$(component_pid "$1" || echo "$2")" != "$2" ]; }

# within SECONDS COMMAND...: succeeds as soon as the command does.
within() {
	deadline=$(($(date +%s) + $1))
	shift
	until "$@" >/dev/null 2>&1; do
		[ "$(date +%s)" -lt $deadline ] || return 1
		sleep 0.2
	done
}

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

# file: methods/yum
# yum 3 with repositories and a cache of its own under $private. It has one lock, for which every run waits.
private_manager() {
	download yum -y --noplugins --disableexcludes=all "--setopt=reposdir=$private/repos" "--setopt=cachedir=$private/cache" \
		"--setopt=persistdir=$private/state" "--setopt=logfile=$private/log" --setopt=keepcache=1 --setopt=timeout=15 "$@"
}

download_only() { private_manager "$@" --downloadonly "--downloaddir=$private/downloads"; }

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

# file: lib/isolation
# Starts a program where it cannot affect the node or the cluster: with no network, in mounts of its own, and among
# processes that all end with the script.

# Unmounts on the node still reach the new mounts, so that no pod's volume is kept busy.
in_namespaces() { unshare --mount --propagation slave --net --ipc --pid --fork --mount-proc "$@"; }

can_isolate() { has mount && has ip && in_namespaces true 2>/dev/null; }

# isolated FUNCTION ARGUMENT... runs this script again in new namespaces, where run_if_isolated calls the function.
isolated() { in_namespaces sh "$0" --isolated "$@"; }

# run_if_isolated "$@" comes after the script's functions, and before anything that it does outside.
run_if_isolated() {
	[ "${1:-}" = --isolated ] || return 0
	shift
	echo 1000 >/proc/self/oom_score_adj # if memory runs out, these go first
	scratch=$(cd "${0%/*}" && pwd)/scratch
	mkdir -p "$scratch"
	mount -t tmpfs -o mode=700 tmpfs "$scratch"
	"$@"
	exit
}

# Makes every address a local one. A program can then listen where it would on the node, and whatever it calls refuses at once.
loop_back_all_addresses() {
	ip link set lo up
	ip route add local 0.0.0.0/0 dev lo
	if [ -e /proc/sys/net/ipv6/ip_nonlocal_bind ] && ip -6 route add local ::/0 dev lo 2>/dev/null; then
		echo 1 >/proc/sys/net/ipv6/ip_nonlocal_bind
	fi
}

# read_only SOURCE TARGET. What is mounted below the source is left out, as it would stay writable.
read_only() {
	mount --bind "$1" "$2"
	mount -o remount,bind,ro "$2"
}

# in_background NAME COMMAND... keeps the command's output, process and exit status under its name.
in_background() {
	record=$scratch/$1
	shift
	mkdir -p "$record"
	{
		"$@" >"$record/output" 2>&1 &
		echo $! >"$record/pid"
		wait $! && echo 0 >"$record/exit" || echo $? >"$record/exit"
	} >/dev/null 2>&1 &
}

ended() { [ -s "$scratch/$1/exit" ]; }

ended_or() {
	ended "$1" && return
	shift
	"$@"
}

# Prints the line in which a program says why it gave up. Some follow it with pages of usage or of stack.
last_words() {
	{
		grep -m 1 -E '^(Error|error|panic|F[0-9]{4})[: ]|"command failed"|"level":"(fatal|panic)"|^flag provided|^invalid |failed to verify flags' "$1" ||
			tail -n 1 "$1"
	} | sed 's/,"stacktrace".*//' | cut -c 1-600
}

# still_runs NAME prints why the program has ended, and fails, if it has.
still_runs() {
	ended "$1" || return 0
	echo "$1 says: $(last_words "$scratch/$1/output")"
	return 1
}

# await_start NAME COMMAND... waits until the command shows that the program has started.
await_start() {
	within 60 ended_or "$@" || { echo "$1 has not started within a minute; its last words: $(last_words "$scratch/$1/output")"; return 1; }
	still_runs "$1"
}

# file: lib/trial
# Where a trial keeps its files. A rehearsal names a directory in memory.
trial=${trial_dir:-$dir/trial}

# A rehearsal repairs nothing on the node. It has mounts of its own, in which the repaired texts cover the node's files.
show_repaired() {
	[ -d "$trial/repaired" ] || return 0
	find "$trial/repaired" -type f | while IFS= read -r repaired; do
		original=${repaired#"$trial/repaired"}
		[ ! -f "$original" ] || read_only "$repaired" "$original"
	done
}

# file: lib/trial-kubelet
# Lets a kubelet load its flags and its configuration, and go no further. A kubelet with --lock-file waits for that lock
# once it has validated both, and before it touches a cgroup, a pod or the runtime. The lock is never released.

# Prints the arguments that the kubelet will have at its next start, one a line. They are those that it has now, but a repair
# may have changed or removed some in its files since.
next_kubelet_args() {
	unit=$(systemctl cat kubelet)
	settings=$({ echo "$unit"; echo "$unit" | sed -n 's/^EnvironmentFile=-\{0,1\}//p' | xargs -r cat 2>/dev/null || true; } | grep -v '^[[:space:]]*#')
	kept=true
	kubelet_args | while IFS= read -r arg; do
		case $arg in
		--config | --config=*) kept=true ;;
		--pod-infra-container-image=*) # kubeadm 1.35 removes it from its own file
			! grep -qF -e "$arg" /var/lib/kubelet/kubeadm-flags.env 2>/dev/null || continue
			arg=$(as_in_settings "$arg") || continue
			;;
		-*) arg=$(as_in_settings "$arg") && kept=true || kept=false ;;
		esac
		[ $kept = false ] || printf '%s\n' "$arg"
	done
}

# Filters those arguments for a kubelet that will have left dockershim by then.
without_dockershim() {
	awk -v dropped=" $dropped_flags " -v added="$added_flags" '
		/^-/ { name = $0; sub(/^-+/, "", name); sub(/=.*/, "", name); gone = index(dropped, " " name " ") }
		!gone
		END { count = split(added, flags, " "); for (i = 1; NR && i <= count; i++) print flags[i] }'
}

# Prints a flag as the unit's files have it, and fails if they no longer do.
as_in_settings() {
	written=$(echo "$settings" | grep -oE -e "(^|[[:space:]\"'=])${1%%=*}([=[:space:]\"']|\$)[^[:space:]\"']*" | tail -n 1 | sed 's/^[^-]//')
	case $written in
	"") return 1 ;;
	*=*[\$%]* | *=) echo "$1" ;; # systemd fills in its value, or that is quoted
	"${1%%=*}"=*) case $settings in *"$1"*) echo "$1" ;; *) echo "$written" ;; esac ;;
	*) echo "$1" ;;
	esac
}

waits_for_lock() { find "/proc/$(cat "$scratch/kubelet/pid")/fd" -lname '*/scratch/lock' | grep -q .; }

# load_kubelet PROGRAM ARGUMENTS, with one argument a line.
load_kubelet() {
	program=$1 lines=$2
	set --
	while IFS= read -r arg; do set -- "$@" "$arg"; done <<ARGS
$lines
ARGS
	# Should a kubelet ever ignore the lock, it finds no runtime and can write to none of its files.
	for socket in "${endpoint#unix://}" /var/run/docker.sock /run/containerd/containerd.sock; do [ ! -S "$socket" ] || mount --bind /dev/null "$socket"; done
	for place in /proc /var/lib/kubelet /etc/kubernetes; do read_only $place $place; done
	show_repaired
	next_config=$trial/files/var/lib/kubelet/config.yaml
	[ ! -f "$next_config" ] || [ ! -f /var/lib/kubelet/config.yaml ] || read_only "$next_config" /var/lib/kubelet/config.yaml

	exec 8>"$scratch/held"
	flock 8
	ln "$scratch/held" "$scratch/lock" # under another name, the kubelet's own descriptor can be told from this one
	in_background kubelet "$program" "$@" "--lock-file=$scratch/lock"
	await_start kubelet waits_for_lock
}

# file: lib/own-api
# Calls this node's own API server, not the cluster's address. A node that has no kubectl may have a staged one.
own_api() {
	PATH=$PATH:$dir/stage/bin kubectl --kubeconfig "${admin_conf:-/etc/kubernetes/admin.conf}" --server "https://$api_server" \
		--request-timeout 3s -n kube-system "$@"
}

# file: lib/trial-control-plane
# Starts a control plane from its images' files, in isolation and on empty data. It sees the node's files that its static
# pods would see, but cannot write to them. A container would outlive a job that is killed; these processes cannot.

trial_roots=$trial/images

can_open_images() {
	case $runtime in
	containerd) has ctr ;;
	crio) has podman ;;
	docker) has docker ;;
	esac
}

# open_image IMAGE DIRECTORY makes the image's files appear there.
open_image() {
	mkdir -p "$2"
	case $runtime in
	containerd) containerd images mount --rw ${snapshotter:+--snapshotter "$snapshotter"} "$(containerd_name "$1")" "$2" ;;
	crio) export_image podman "$1" "$2" ;;
	docker) export_image docker "$1" "$2" ;;
	esac >/dev/null
}

export_image() {
	container=$("$1" create --network none --label "kubehop.io/trial=${trial_dir:+rehearsal}" "$2" none)
	"$1" export "$container" | tar -xf - -C "$3"
	"$1" rm "$container"
}

# The mounts have ended with the namespace. containerd still keeps a snapshot for each, which it would use again.
close_images() {
	for root in "$trial_roots"/*; do
		[ "$runtime" != containerd ] || [ ! -d "$root" ] ||
			containerd images unmount --rm ${snapshotter:+--snapshotter "$snapshotter"} "$root" >/dev/null 2>&1 || true
	done
	rm -rf "$trial_roots"
}

# share SOURCE TARGET. As for the kubelet, a source that is missing counts as an empty directory.
share() {
	if [ -e "$1" ] && [ ! -d "$1" ]; then
		mkdir -p "${2%/*}"
		[ -e "$2" ] || : >"$2"
	else
		mkdir -p "$2"
	fi
	[ ! -e "$1" ] || read_only "$1" "$2"
}

# cover_sockets SOURCE TARGET. A socket works on a read-only mount too, and would lead out, as to konnectivity's tunnels.
cover_sockets() {
	[ -e "$1" ] || return 0
	find -H "$1" -xdev -type s | while IFS= read -r socket; do mount --bind /dev/null "$2${socket#"$1"}"; done
}

# enter_image ROOT [env NAME=VALUE]... -- COMMAND...
enter_image() {
	new_root=$1 chroot=$(command -v chroot)
	shift
	while [ "$1" = env ]; do
		export "${2?}"
		shift 2
	done
	shift
	exec "$chroot" "$new_root" "$@"
}

# start_program NAME WORDS, where the words are quoted and the image may be empty:
# IMAGE [mount SOURCE TARGET]... [write DIRECTORY TARGET]... [env NAME=VALUE]... -- COMMAND...
start_program() {
	program=$1 root=$trial_roots/$1
	eval "set -- $2"
	[ -z "$1" ] || open_image "$1" "$root"
	shift
	for place in /proc /dev /etc/hosts; do share "$place" "$root$place"; done
	while [ "$1" = mount ]; do
		share "$2" "$root$3"
		cover_sockets "$2" "$root$3"
		shift 3
	done
	while [ "$1" = write ]; do
		mkdir -p "$root$3"
		mount --bind "$2" "$root$3"
		shift 3
	done
	mkdir -p "$scratch/$program/files" "$root/scratch"
	mount --bind "$scratch/$program/files" "$root/scratch"
	in_background "$program" enter_image "$root" "$@"
}

has_logged() { grep -rqs -e "$2" "$scratch/$1"; }

# start_control_plane ETCD API_SERVER CONTROLLER_MANAGER SCHEDULER, each as start_program takes it. An external etcd is empty.
start_control_plane() {
	loop_back_all_addresses
	if [ -n "$1" ]; then
		start_program etcd "$1"
		await_start etcd test -d "$scratch/etcd/files/data-dir/member/snap"
	fi
	start_program kube-apiserver "$2"
	if [ -n "$1" ]; then
		await_start kube-apiserver has_logged kube-apiserver 'Serving securely on'
	else # it turns to etcd only once it has loaded all its settings
		await_start kube-apiserver has_logged kube-apiserver 'addrConn.createTransport failed'
	fi
	# Without a network it may never be ready, as with a key service elsewhere. The controllers then stay behind their lease.
	lease=""
	if [ -n "$1" ] && within 20 ended_or kube-apiserver own_api get --raw /readyz; then lease=--leader-elect=false; fi
	[ -z "$1" ] || still_runs kube-apiserver
	start_program kube-controller-manager "$3 $lease"
	start_program kube-scheduler "$4"
	for program in kube-controller-manager kube-scheduler; do await_start $program has_logged $program 'Serving securely on'; done
	[ -n "$1" ] || return 0
	# The garbage collector begins once every controller has been set up.
	[ -z "$lease" ] || within 10 ended_or kube-controller-manager has_logged kube-controller-manager 'Proceeding to collect garbage' || true
	for program in etcd kube-apiserver kube-controller-manager kube-scheduler; do still_runs $program; done
}

# parse_flags ETCD API_SERVER CONTROLLER_MANAGER SCHEDULER. Each reads its flags before it acts on --version.
parse_flags() {
	for program in etcd kube-apiserver kube-controller-manager kube-scheduler; do
		if [ -n "$1" ]; then
			start_program $program "$1 --version"
			within 60 ended $program
			[ "$(cat "$scratch/$program/exit")" = 0 ] || still_runs $program
		fi
		shift
	done
}

# file: steps/trial
# Starts the hop's programs for a moment, with what its kubeadm has just written. This finds a fatal setting that no table
# knows, also one that is valid by itself: `--version` exits before most of a program's validation.

start_next() { start_control_plane "$next_etcd" "$next_apiserver" "$next_controller" "$next_scheduler"; }
start_present() { start_control_plane "$present_etcd" "$present_apiserver" "$present_controller" "$present_scheduler"; }
parse_next() { parse_flags "$next_etcd" "$next_apiserver" "$next_controller" "$next_scheduler"; }
load_next_kubelet() { load_kubelet "$dir/stage/bin/kubelet" "$(cat "$trial/kubelet-args")"; }
load_kept_kubelet() { load_kubelet "$(cat "$trial/kubelet-path")" "$(cat "$trial/kubelet-args")"; }
run_if_isolated "$@"

reject() { fail "the target rejects a setting: in $version, $1"; }

# attempt FUNCTION leaves what the function printed in $said.
attempt() {
	close_images
	said=$(isolated "$1" 2>&1) && status=0 || status=$?
	close_images
	return $status
}

# Prints how far a control plane had come when it failed with these words.
turn_of() {
	case $1 in
	"etcd "*) echo 1 ;;
	"kube-apiserver "*) echo 2 ;;
	"kube-controller-manager "*) echo 3 ;;
	"kube-scheduler "*) echo 4 ;;
	*) echo 0 ;;
	esac
}

try_kubelet() {
	need_staged bin/kubelet
	show_repaired
	next_kubelet_args | without_dockershim >"$trial/kubelet-args"
	if [ ! -s "$trial/kubelet-args" ]; then
		echo "warning: kubelet $version was not tried, as no kubelet runs whose flags it could take"
		return
	fi
	# The node has cgroup v2 by the time that this kubelet is installed.
	[ "$leaves_cgroup_v1" = false ] || echo --fail-cgroupv1=false >>"$trial/kubelet-args"
	attempt load_next_kubelet || reject "$said"
	echo "kubelet $version accepts its flags and its configuration"
}

# A control plane whose kubelet stays depends on it at the next boot. A rehearsal cannot know which one that will be.
try_kept_kubelet() {
	[ -n "$next_apiserver" ] && [ -z "$trial_dir" ] && [ -f "$trial/files/var/lib/kubelet/config.yaml" ] || return 0
	real_kubelet >"$trial/kubelet-path"
	next_kubelet_args >"$trial/kubelet-args"
	[ -s "$trial/kubelet-path" ] && [ -s "$trial/kubelet-args" ] || return 0
	attempt load_kept_kubelet || reject "the kubelet that stays on this node would not start again, unless --kubelets every-hop moves it too: $said"
	echo "the kubelet that stays accepts the configuration of $version"
}

try_control_plane() {
	if ! can_open_images; then
		echo "warning: the control plane of $version was not tried, for want of a program that opens the images of $runtime"
		return
	fi
	for image in $next_images; do need_image "$image"; done
	free=$(sed -n 's/^MemAvailable: *\([0-9]*\).*/\1/p' /proc/meminfo)
	if [ "${free:-0}" -lt $((500 * 1024)) ]; then
		said="this node has less than 500 MiB of memory to spare"
	elif attempt start_next; then
		echo "the control plane of $version starts with its flags and files"
		return
	else
		# What runs now is known to work. If it does not start here either, isolation is the cause, as for a cloud provider.
		next_said=$said
		if attempt start_present || [ "$(turn_of "$said")" -gt "$(turn_of "$next_said")" ]; then reject "$next_said"; fi
		said="even the present one does not start without a network. The new one: $next_said; the present one: $said"
	fi
	echo "warning: the control plane of $version only had its flags parsed, as $said"
	attempt parse_next || reject "$said"
}

# The kubelet step needs it, and by then the control plane has moved.
[ ! -s /etc/kubernetes/manifests/kube-apiserver.yaml ] || need_pgrep
if ! can_isolate; then
	echo "warning: the programs of $version were not tried, as this node lacks mount or ip, or unshare cannot make namespaces"
	exit 0
fi
if [ "$moves_kubelet" = true ]; then try_kubelet; else try_kept_kubelet; fi
[ -z "$next_apiserver" ] || try_control_plane
