set -eu
version=v1.33.4
dir=/var/lib/kubehop/v1.33.4
etcd_version=v3.5.21
etcd_program=/usr/bin/etcd
method=zypper
packages='kubeadm kubelet'
exact='kubeadm=1.33.4-1.1 kubelet=1.33.4-1.1'
source_file=/etc/kubernetes.source
move_to=https://new.example
mirror=https://mirror.example
key=KEY
fingerprint=F1
work=/var/lib/kubehop/restore
label=rollback-1
held=false
to_docker=false
runtime_copies=/root/restore/runtime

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

# file: methods/zypper
# zypper in a root of its own, which has neither the node's package locks nor its lock file. Even a refresh may write keys
# to the rpm database, so that is its own too.
private_zypper() { ZYPP_LOGFILE=$private/log download zypper --non-interactive --root "$private/root" "$@"; }

private_source() {
	private=$1
	shift
	write_repositories "$private/root/etc/zypp/repos.d" "$@"
	sed -i '/^gpgkey=/d' "$repositories"/*.repo
	for shared in credentials.d vars.d; do
		[ ! -d /etc/zypp/$shared ] || ln -s /etc/zypp/$shared "$private/root/etc/zypp"
	done
	[ ! -s "$private/key.asc" ] || rpm --root "$private/root" --import "$private/key.asc"
}

list_kubeadm() {
	private_zypper refresh >"$private/refresh" 2>&1 || awk '
		match($0, /^Repository .kubehop-[0-9]+. is invalid/) { repository = $2 }
		/^Skipping/ { repository = "" }
		repository != "" && /^ - / { print repository, $0 }' "$private/refresh" >&2
	available kubeadm
}

available() {
	private_zypper --no-refresh search --details --match-exact --type package "$1" 2>/dev/null |
		awk -F ' *[|] *' '$6 ~ /^kubehop-/ {print $4}' | sort -urV
}

get_packages() {
	private_zypper --no-refresh download "$@"
	collect
	for name in $(unmet $(staged_files)); do
		[ -n "$(available "$name")" ] || fail "Unmet dependencies: $name"
		private_zypper --no-refresh download "$name"
	done
}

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

# file: lib/settings
# What the node's YAML and TOML files say. kubehop parses them just before it starts the job, and sends the values as the
# job's input, which is never shown: a proxy's URL may hold a password.
endpoint="" snapshotter="" api_server="" api_port="" proxies="" etcd_manifest="" kubeadm_config="" next_images="" trial_dir="" admin_conf=""
next_etcd="" next_apiserver="" next_controller="" next_scheduler="" present_etcd="" present_apiserver="" present_controller="" present_scheduler=""
other_api_servers=false may_restart_kubelet=false
# shellcheck source=/dev/null
. "${0%/*}/input"
[ -n "$endpoint" ] || fail "the node's settings did not arrive"

# file: lib/api-refusal
# Refuses new connections to an API server that is about to stop, where another can take them.
#
# An API server that is told to stop answers 503 on each connection that it has accepted but not yet read a request from.
# A connection that is refused loses nothing, as a balancer or a client tries the next server. So the refusals begin a
# second before the port closes. The rule holds the time at which it ends, so it does no harm if the job is killed, or if
# somebody saves the firewall meanwhile.

refusal_mark=kubehop-api-stops
case $api_server in "["*) firewall=ip6tables ;; *) firewall=iptables ;; esac

# shuts_down_its_own_way PID: the operator has given the API server flags for its shutdown, which nothing here cuts short.
shuts_down_its_own_way() { grep -qsa -e --shutdown- "/proc/$1/cmdline"; }

# A balancer on this node may have the same port on another address. The rule would shut out all of its clients.
port_is_shared() { [ "$(cat /proc/net/tcp /proc/net/tcp6 | grep -ci ":$(printf %04x "$api_port") 0*:0000 0A")" -gt 1 ]; }

# refuse_connections PID
refuse_connections() {
	[ "$other_api_servers" = true ] && has $firewall && ! shuts_down_its_own_way "$1" && ! port_is_shared || return 0
	ends=$(date -u -d "@$(($(date +%s) + 30))" +%Y-%m-%dT%H:%M:%S) || return 0
	! timeout 3 $firewall -w -I INPUT -p tcp --dport "$api_port" --syn -m time --datestop "$ends" \
		-m comment --comment $refusal_mark -j REJECT --reject-with tcp-reset || sleep 1
} >/dev/null 2>&1

# It also removes the rules that have ended, which a killed job has left.
accept_connections() {
	[ "$other_api_servers" = true ] && has $firewall || return 0
	timeout 3 $firewall -w -S INPUT | sed -n "/ --comment $refusal_mark /s/^-A/-D/p" | xargs -r -L 1 timeout 3 $firewall -w || true
} >/dev/null 2>&1

# file: lib/apiserver
port_closed() { ! grep -qsi ":$(printf %04x "$api_port") 0*:0000 0A" /proc/net/tcp /proc/net/tcp6; }

# stop_api PID. An API server needs its etcd to shut down: without it, it keeps its port open and lets requests hang.
stop_api() {
	refuse_connections "$1"
	kill "$1" || { accept_connections; return 1; }
	echo "[kubehop] the API server finishes its requests before its etcd restarts"
	within 20 port_closed || true
	accept_connections
	sleep 1
}

# end_api_watches PID. Once it has finished its requests, only watches are left. A second SIGTERM ends the wait for those.
end_api_watches() { [ "$(component_pid kube-apiserver)" != "$1" ] || kill "$1"; }

running_kubelet() { "/proc/$(main_pid kubelet)/exe" --version 2>/dev/null || true; }

# restart_kubelet VERSION_THAT_RAN. A kubelet of another minor takes the static pods for new ones, and kills them in no
# order. That loses requests, and the new etcd then waits half a minute for a call to an API server which waits for it.
# The new scheduler and controller manager find their ports taken, and back off. So all are stopped in order first.
restart_kubelet() {
	if [ "${1%.*}" != "Kubernetes ${version%.*}" ] && [ -f /etc/kubernetes/manifests/etcd.yaml ] &&
		server=$(component_pid kube-apiserver) && store=$(component_pid etcd); then
		systemctl stop kubelet
		for client in kube-controller-manager kube-scheduler; do
			! process=$(component_pid $client) || kill "$process" || true
		done
		# etcd waits for the API server's own watches to end.
		stop_api "$server" && sleep 2 && end_api_watches "$server" && kill "$store" && within 30 gone etcd && within 5 gone kube-apiserver || true
	fi
	systemctl restart kubelet
}

# file: lib/kubelet-health
# Whether a kubelet works, checked on the node alone: the API may be away for just this reason.

# A kubelet opens its ports once it has accepted its settings and reached the runtime. Its unit may start it through a script.
kubelet_listens() {
	main=$(main_pid kubelet)
	sockets=$(for process in $main $(cat "/proc/$main/task/$main/children"); do ls -l "/proc/$process/fd"; done |
		sed -n 's/.*socket:\[\([0-9]*\)\]$/\1/p')
	cat /proc/net/tcp /proc/net/tcp6 | awk '$4 == "0A" {print $10}' | grep -qxF "$sockets"
} 2>/dev/null

static_pods() {
	for component in etcd kube-apiserver kube-controller-manager kube-scheduler; do
		[ ! -s "/etc/kubernetes/manifests/$component.yaml" ] || echo $component
	done
}

# A patch may start a component under another name. What cannot be found under a working kubelet says nothing about the next.
note_unseen_pods() {
	for component in $(static_pods); do component_pid "$component" >/dev/null || echo "$component"; done >"$dir/unseen-pods"
}

# Sets $problem to what the kubelet has yet to do, and $processes to those of its static pods.
check_kubelet() {
	problem="" processes=""
	kubelet_listens || { problem="opens no port"; return 0; }
	for component in $(static_pods); do
		! grep -qsx "$component" "$dir/unseen-pods" || continue
		if ! processes="$processes $(component_pid "$component")" || { [ "$component" = kube-apiserver ] && port_closed; }; then
			problem="does not bring up $component"
			return 0
		fi
	done
}

# stays_up SECONDS: succeeds once the kubelet and the same static pods have run for that long. It waits four minutes, as
# kubeadm does. It counts rounds and reads no clock, which may jump after a boot.
stays_up() {
	started=$(main_pid kubelet) before="" stable_seconds=0
	for _ in $(seq 240); do
		sleep 1
		if [ "${started:-0}" = 0 ] || [ "$(main_pid kubelet)" != "$started" ]; then
			problem=exits
			return 1
		fi
		check_kubelet
		if [ -z "$problem" ] && [ "$processes" = "$before" ]; then stable_seconds=$((stable_seconds + 1)); else stable_seconds=0; fi
		[ $stable_seconds -lt "$1" ] || return 0
		before=$processes
	done
	problem=${problem:-does not keep its static pods running}
	return 1
}

start_kubelet() {
	systemctl daemon-reload
	systemctl reset-failed kubelet 2>/dev/null || true
	systemctl restart kubelet || true # kubelet_works decides
}

# kubelet_works SECONDS checks a kubelet that has just been started, and prints its own errors if it does not work.
# One that exits gets two more starts, as the runtime may not be ready yet.
kubelet_works() {
	began=$(($(date +%s) - 2))
	for starts_left in 2 1 0; do
		! stays_up "$1" || return 0
		[ "$problem" = exits ] && [ $starts_left != 0 ] || break
		sleep 1
		start_kubelet
	done
	journalctl -u kubelet --since "@$began" --no-pager -o cat 2>/dev/null | grep -Ei '^([EF][0-9]{4} |error|panic)|Failed at step' |
		cut -c 1-600 | tail -n 3
	return 1
}

# file: lib/restore
aside=/var/backups/kubehop-$label

# A unit that is held does not start, not even at a boot.
hold_file() { echo "/etc/systemd/system/$1.service.d/kubehop-rollback.conf"; }

hold() {
	mkdir -p "$(dirname "$(hold_file "$1")")"
	printf '%s\n' '# Held by `kubehop rollback`, which removes this file.' '[Unit]' 'ConditionPathExists=!/' >"$(hold_file "$1")"
	flush
	systemctl daemon-reload
	systemctl stop "$1"
}

release() {
	rm -f "$(hold_file "$1")"
	rmdir "$(dirname "$(hold_file "$1")")" 2>/dev/null || true
}

set_aside() {
	install -d -m 700 "$aside"
	mkdir -p "$aside${1%/*}"
	[ -e "$aside$1" ] || cp -p "$1" "$aside$1"
}

# restore_file COPY FILE. Links are written through.
restore_file() {
	mkdir -p "${2%/*}"
	real=$(readlink -f "$2")
	cp -p "$1" "${real%/*}/.kubehop-restoring" # the kubelet ignores hidden files
	same_label "$real" "${real%/*}/.kubehop-restoring"
	mv "${real%/*}/.kubehop-restoring" "$real"
	echo "restored $2"
}

# restore_files PATTERN puts back the backup's files whose paths match and that differ.
restore_files() {
	(cd "$work/files" && find . -type f ! -name '*.log') | cut -c2- | grep -E "$1" | while read -r file; do
		! cmp -s "$work/files$file" "$file" || continue
		[ ! -e "$file" ] || set_aside "$file"
		restore_file "$work/files$file" "$file"
	done
	# What kubeadm and kubehop may have added since.
	for file in /var/lib/kubelet/instance-config.yaml /etc/kubernetes/super-admin.conf /etc/kubernetes/patches/*_kubehop+*; do
		[ -f "$file" ] && [ ! -e "$work/files$file" ] && echo "$file" | grep -Eq "$1" || continue
		set_aside "$file"
		rm "$file"
	done
	flush
}

# Prints where the old version of one of an external etcd's programs lies, if it is here.
old_etcd() {
	for candidate in "${etcd_program%/*}/$1-$etcd_version" "${etcd_program%/*}/$1"; do
		[ -x "$candidate" ] || continue
		case $1 in etcd) output=$("$candidate" --version) ;; *) output=$(ETCDCTL_API=3 "$candidate" version) ;; esac
		! echo "$output" | head -n 1 | grep -q " ${etcd_version#v}\$" || { echo "$candidate"; return 0; }
	done
	return 1
}

# file: lib/shims
# The processes of containerd's pods. They are found without containerd, which may be down.

pids_in() { sed 's|^/proc/\([^/]*\)/.*|\1|'; }

# pod_shims SOCKET. Those of Docker, of a second containerd and of a cluster inside a pod are left out.
pod_shims() {
	for shim in $(grep -lsaE '^[[:graph:]]*containerd-shim[[:graph:]]*.-namespace.k8s\.io[^[:graph:]]' /proc/[0-9]*/cmdline | pids_in); do
		address=$(tr '\0' '\n' <"/proc/$shim/cmdline" | sed -n '/^-address$/{n;p;}')
		[ "$(readlink -m "$address")" = "$(readlink -m "$1")" ] || continue
		[ "$(readlink "/proc/$shim/ns/pid")" != "$(readlink /proc/1/ns/pid)" ] || echo "$shim"
	done
} 2>/dev/null

# Prints the first process of each container.
pod_processes() { for parent in $(pod_shims "$1"); do grep -lsx "PPid:.$parent" /proc/[0-9]*/status | pids_in; done; }

finds_none() { [ -z "$("$@")" ]; }

# end_pods SOCKET leaves the pods as a reboot would: the kubelet, which must be stopped, tears down their networks later.
end_pods() {
	for signal in TERM KILL; do
		for process in $(pod_processes "$1"); do kill -$signal "$process" 2>/dev/null || true; done
		within 20 finds_none pod_processes "$1" || true
	done
	# A containerd that runs ends each shim itself. One that is down cleans up after them when it starts.
	within 10 finds_none pod_shims "$1" || for process in $(pod_shims "$1"); do kill -KILL "$process" 2>/dev/null || true; done
	within 10 finds_none pod_shims "$1"
}

# file: lib/restore-runtime
# A rollback leaves containerd or CRI-O as it is, and takes a node back only to Docker, which the old kubelet's flags name.

# The backup's copy of the runtime's configuration, which is not restored.
old_runtime_files=$work/runtime

# uses_systemd_driver ROOT. containerd's default is cgroupfs, and CRI-O's is systemd.
uses_systemd_driver() {
	if [ -d "$old_runtime_files/etc/crio" ]; then
		! grep -RqsE '^[^#]*cgroup_manager *= *"cgroupfs"' "$1/etc/crio"
	else
		grep -RqsE --include '*.toml' '^[^#]*SystemdCgroup *= *true' "$1/etc/containerd"
	fi
}

# both_use_systemd_driver RUNTIME succeeds if that runtime and the kubelet both have it now.
both_use_systemd_driver() {
	grep -qsE '^[[:space:]]*"?cgroupDriver"?:.*systemd' /var/lib/kubelet/config.yaml || return 1
	case $1 in
	docker) [ "$(docker info -f '{{.CgroupDriver}}' 2>/dev/null)" = systemd ] ;;
	crio) ! grep -RqsE '^[^#]*cgroup_manager *= *"cgroupfs"' /etc/crio ;;
	containerd) uses_systemd_driver "" ;;
	esac
}

# prepare_for_runtime RUNTIME makes the unpacked backup fit the runtime that the node has now.
prepare_for_runtime() {
	rm -rf "$old_runtime_files"
	[ "$to_docker" = false ] || has dockerd || has docker || fail "this node ran Docker at the backup, and no longer has it; install it again"
	if [ -d "$work/files$runtime_copies" ]; then
		mv "$work/files$runtime_copies" "$old_runtime_files"
		uses_systemd_driver "" && ! uses_systemd_driver "$old_runtime_files" || return 0
	else
		# No backup holds Docker's files, and one by an earlier release of kubehop holds no runtime's.
		[ "$to_docker" = false ] && both_use_systemd_driver "$1" || return 0
		! grep -qsE '^[[:space:]]*"?cgroupDriver"?:.*systemd' "$work/files/var/lib/kubelet/config.yaml" || return 0
	fi
	echo "the runtime has had the systemd cgroup driver since the backup, so the kubelet keeps that too"
	find "$work/files" -type f -path '*kubelet*' -exec sed -i -E 's/(--cgroup-driver[= ]"?)cgroupfs/\1systemd/' {} +
	config=$work/files/var/lib/kubelet/config.yaml
	[ -f "$config" ] || return 0
	sed -i -E 's/^(cgroupDriver:|[[:space:]]*"cgroupDriver":).*cgroupfs"?/\1 "systemd"/' "$config"
	grep -q 'cgroupDriver"\?:' "$config" || sed -i '/^kind:/a cgroupDriver: systemd' "$config"
}

# It comes before the kubelet's files, by which a resumed rollback tells that the node has yet to go back.
return_to_docker() {
	[ "$to_docker" = true ] || return 0
	systemctl stop kubelet
	end_pods /run/containerd/containerd.sock || fail "containerd's pods do not stop"
	for unit in docker.socket docker.service cri-docker.socket cri-docker.service; do
		! systemctl cat $unit >/dev/null 2>&1 || systemctl enable -q --now $unit
	done
	echo "Docker runs again"
}

# file: steps/restore-kubelet
# A file under /etc hides the package's file of the same name. One that the backup lacks would hide what is restored.
remove_later_overrides() {
	(cd "$work/files" && find . -type f) | sed -En 's@^\.(/usr)?/lib(/systemd/system/kubelet\.service)@/etc\2@p' | while read -r file; do
		[ -f "$file" ] && [ ! -e "$work/files$file" ] || continue
		set_aside "$file"
		rm "$file"
	done
}

need_staged ""
running=$(running_kubelet)
[ "$held" = false ] || hold kubelet
install_programs
return_to_docker
[ -s "$work/kubelet-aside" ] || echo "$aside" >"$work/kubelet-aside" # for `rollback --abandon`
remove_later_overrides
restore_files '^/var/lib/kubelet/|^/etc/(default|sysconfig)/kubelet$|^/(etc|lib|usr/lib)/systemd/system/kubelet\.service'
systemctl daemon-reload
if [ "$held" = false ]; then
	release kubelet
	systemctl daemon-reload
	restart_kubelet "$running"
	# A control plane's static pods may be what the rollback is for, so only the kubelet itself is checked.
	within 120 kubelet_listens || fail "kubelet $version does not start: $(journalctl -u kubelet -n 3 --no-pager -o cat)"
fi
echo "kubelet $version is back"
