set -eu
dir=/var/lib/kubehop/v1.33.4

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

# file: lib/cgroup-kept
# What the switch to cgroup v2 has changed on this node, so that it can be put back after a crash too.
switch=$dir/cgroup

# note NAME stores standard input, wholly or not at all.
note() {
	cat >"$switch/$1.new"
	flush_under "$switch"
	mv "$switch/$1.new" "$switch/$1"
	flush_under "$switch"
}

this_boot() { cat /proc/sys/kernel/random/boot_id; }
booted_since() { [ -e "$switch/$1" ] && [ "$(cat "$switch/$1")" != "$(this_boot)" ]; }

# file: lib/settings
# What the node's YAML and TOML files say. kubehop parses them just before it starts the job, and sends the values as the
# job's input, which is never shown: a proxy's URL may hold a password.
endpoint="" snapshotter="" api_server="" api_port="" proxies="" etcd_manifest="" kubeadm_config="" next_images="" trial_dir="" admin_conf=""
next_etcd="" next_apiserver="" next_controller="" next_scheduler="" present_etcd="" present_apiserver="" present_controller="" present_scheduler=""
other_api_servers=false may_restart_kubelet=false
# shellcheck source=/dev/null
. "${0%/*}/input"
[ -n "$endpoint" ] || fail "the node's settings did not arrive"

# file: lib/containerd-logins
# The logins in containerd's files never leave the node. Package containerd has the same pattern.
login_field='([Pp]assword|[Aa]uth|[Tt]oken|[Aa]uthorization)["'\'']? *= *\[? *'
login_value='""".*"""|'\'\'\''.*'\'\'\''|"([^"\\]|\\.)*"|'\''[^'\'']*'\'

without_logins() { sed -E "s/($login_field)($login_value)/\\1\"\"/g"; }

# file: lib/containerd-edit
# kubehop has seen these files only with their logins blanked. Its new text has the same blanked lines in the same order,
# and each is replaced here by the real one.

blanked_digest() { cat "$1" 2>/dev/null | without_logins | sha256sum | cut -d' ' -f1; }
login_lines() { cat "$1" 2>/dev/null | grep -anE "$login_field($login_value)" | cut -d: -f1 | paste -sd ' ' -; }

# with_logins REAL BLANKED prints the second file with the logins of the first.
with_logins() {
	real=$1 awk -v from="$(login_lines "$1")" -v to="$(login_lines "$2")" '
		BEGIN {
			count = split(from, source, " ")
			if (split(to, target, " ") != count) exit 1
			while (count > 0 && (getline line <ENVIRON["real"]) > 0) lines[++number] = line
			for (i = 1; i <= count; i++) login[target[i]] = lines[source[i]]
		}
		{ print (FNR in login) ? login[FNR] : $0 }' "$2"
}

# rewrite_file PATH BEFORE AFTER TEXT_FILE, with the digests of the blanked texts. It is harmless to repeat.
rewrite_file() (
	[ "$(blanked_digest "$1")" != "$3" ] || exit 0
	[ "$(blanked_digest "$1")" = "$2" ] || fail "$1 has changed since its edit was planned"
	mkdir -p "${1%/*}" || exit
	file=$(readlink -f "$1")
	new=${file%/*}/.kubehop-new
	trap 'rm -f "$new"' EXIT
	if [ -f "$file" ]; then cp -p "$file" "$new"; else install -m 644 /dev/null "$new"; fi || exit
	with_logins "$file" "$4" >"$new" && [ "$(blanked_digest "$new")" = "$3" ] || fail "the new text of $1 could not be written whole"
	rename_over "$new" "$file" || exit
	echo "wrote $1"
)

# file: lib/file-edits
# Edits that are part of a larger step, and can be undone. The job's input defines each_edit, which calls its argument for
# each file with the path, the two digests and the new text.

# keep_file DIRECTORY PATH keeps a file for undo_edits, or the fact that there is none. The first copy stays.
keep_file() {
	[ ! -e "$1/files$2" ] && ! grep -qsxF "$2" "$1/absent" || return 0
	install -d -m 700 "$1" || return
	if [ -e "$2" ]; then
		mkdir -p "$1/files${2%/*}" && cp -p "$2" "$1/copy" && flush && mv "$1/copy" "$1/files$2" || return
	else
		echo "$2" >>"$1/absent" || return
	fi
	flush
}

make_edit() {
	keep_file "$originals" "$1" && printf %s "$4" >"$originals/text" && rewrite_file "$1" "$2" "$3" "$originals/text"
}

# make_edits DIRECTORY, in which the files are kept as they were.
make_edits() {
	originals=$1
	each_edit make_edit
}

# undo_edits DIRECTORY is harmless to repeat.
undo_edits() {
	[ ! -f "$1/absent" ] || while read -r added; do rm -f "$added"; done <"$1/absent"
	[ ! -d "$1/files" ] || find "$1/files" -type f | while read -r copy; do
		edited=$(readlink -f "${copy#"$1/files"}")
		! cmp -s "$copy" "$edited" || continue
		cp -p "$copy" "${edited%/*}/.kubehop-new" && rename_over "${edited%/*}/.kubehop-new" "$edited" || exit 1
	done || return
	flush
	rm -rf "$1"
}

# file: lib/boot-loader
# Finds out how a machine's kernel arguments are set. It only reads.

# Matches an argument by which systemd chooses the version of cgroups. It takes a hyphen for an underscore.
choosing='(systemd\.(unified[_-]cgroup[_-]hierarchy|legacy[_-]systemd[_-]cgroup[_-]controller)|SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE)(=[A-Za-z0-9]*)?'

# Prints what follows the command in each of GRUB's entries: the kernel, and its arguments.
kernel_lines() { sed -En 's/^[[:space:]]*(linux|linuxefi|linux16)[[:space:]]+//p' "$@"; }

words() { tr -s ' \t' '\n' | sed '/^$/d'; }

# Sets $loader to grubby or grub, and for grub $mkconfig and $grub_cfg. Otherwise it fails, and $obstacle says why.
find_boot_loader() {
	loader="" mkconfig="" grub_cfg=""
	if systemd-detect-virt --container --quiet 2>/dev/null; then
		obstacle="it is a container, which has the cgroups of its host; switch the host"
	elif [ -e /run/ostree-booted ]; then
		obstacle="it boots through ostree; set the argument with rpm-ostree kargs"
	elif ! grep -Eq '(^| )BOOT_IMAGE=' /proc/cmdline; then
		obstacle="GRUB did not start its kernel; set the argument in its boot loader or hypervisor"
	elif has grubby && ls /boot/loader/entries/*.conf >/dev/null 2>&1; then
		loader=grubby
	elif find_grub; then
		loader=grub
	else
		obstacle="it has neither grubby with entries in /boot/loader, nor /etc/default/grub with a grub.cfg that is generated from it"
	fi
	[ -n "$loader" ] || return 1
	[ ! -w /boot ] || [ ! -w "${grub_cfg:-/boot/loader/entries}" ] || return 0
	obstacle="/boot cannot be written; mount it read-write"
	return 1
}

# update-grub is grub-mkconfig with its output fixed. The file on the EFI partition may only point to the real one.
find_grub() {
	[ -f /etc/default/grub ] || return 1
	if has grub-mkconfig; then
		mkconfig=grub-mkconfig
		set -- /boot/grub/grub.cfg
	elif has grub2-mkconfig; then
		mkconfig=grub2-mkconfig
		set -- /boot/grub2/grub.cfg
		[ ! -d /sys/firmware/efi ] || set -- /etc/grub2-efi.cfg "$@"
	else
		return 1
	fi
	for candidate; do
		[ -f "$candidate" ] && [ -n "$(kernel_lines "$candidate")" ] || continue
		grub_cfg=$(readlink -f "$candidate")
		return 0
	done
	return 1
}

reads_grub_d() { grep -q 'default/grub\.d' "$(command -v "$mkconfig")"; }

# Prints the files of GRUB's settings, in the order in which they count.
grub_settings() {
	echo /etc/default/grub
	reads_grub_d || return 0
	for settings_file in /etc/default/grub.d/*.cfg; do [ ! -f "$settings_file" ] || echo "$settings_file"; done
}

# grub_setting NAME. The files are shell, and GRUB's own tools read them in the same way.
grub_setting() (
	set +eu
	for settings_file in $(grub_settings); do
		# shellcheck source=/dev/null
		. "$settings_file" >/dev/null 2>&1
	done
	printf '%s\n' "$(eval "printf %s \"\$$1\"")"
)

# arguments_missing_from TEXT prints the arguments of the first entry that are not in the text. It leaves out those that
# GRUB's scripts add by themselves, and those that the switch replaces.
arguments_missing_from() {
	kernel_lines "$grub_cfg" | head -n 1 | words | tail -n +2 | grep -Evx "root=.*|ro|rw|rootflags=subvol=.*|panic=-1|\\\$.*|$choosing" |
		grep -vxF -e "$(printf '%s\n' "$1" | words)" || true
}

# file: lib/boot-arguments
# Makes a machine boot with cgroup v2, and takes that back.

unified=systemd.unified_cgroup_hierarchy=1

# change_file FILE gives it the text of standard input. Its owner, mode and label stay, and so does a link to it.
change_file() {
	cat >"$switch/next"
	! cmp -s "$switch/next" "$1" || return 0
	keep_file "$switch/originals" "$1"
	mkdir -p "${1%/*}"
	real=$(readlink -f "$1")
	[ ! -e "$real" ] || cp -p "$real" "${real%/*}/.kubehop-new"
	cat "$switch/next" >"${real%/*}/.kubehop-new"
	rename_over "${real%/*}/.kubehop-new" "$real"
	echo "wrote $1"
}

# Fails unless each line of standard input chooses cgroup v2 and nothing else, and there is one.
all_choose_v2() {
	seen=false
	while read -r entry; do
		[ "$(printf '%s\n' "$entry" | words | grep -Ex "$choosing" | sort -u)" = $unified ] || return 1
		seen=true
	done
	$seen
}

# The second pass gets an argument whose leading space the first has used up.
without_choice() {
	remove="s/([=\"'[:space:]])$choosing([\"'[:space:]]|\$)/\\1\\5/g"
	sed -E -e '/^[[:space:]]*#/b' -e "$remove" -e "$remove" "$1"
}

# Where GRUB has no directory for settings, the argument goes into the line itself, which YaST and grubby parse.
with_choice() {
	awk -v argument=$unified '
		{ line[NR] = $0 }
		/^[ \t]*(export +)?GRUB_CMDLINE_LINUX=/ { last = NR }
		END {
			placed = last && sub(/=["\047]/, "&" argument " ", line[last])
			for (i = 1; i <= NR; i++) print line[i]
			if (!placed) print "GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX " argument "\""
		}'
}

edit_grub_settings() {
	ours=/etc/default/grub.d/zz-kubehop-cgroup-v2.cfg
	for file in $(grub_settings); do
		[ "$file" != $ours ] || continue
		without_choice "$file" >"$switch/text"
		if reads_grub_d; then change_file "$file" <"$switch/text"; else with_choice <"$switch/text" | change_file "$file"; fi
	done
	reads_grub_d || return 0
	printf '%s\n' '# Written by `kubehop --cgroup-v2`.' "GRUB_CMDLINE_LINUX=\"\$GRUB_CMDLINE_LINUX $unified\"" | change_file $ours
}

# The new file is made beside the old, which stays in force until the new one is whole and has been checked.
generate_grub_cfg() {
	generated=$grub_cfg.kubehop
	rm -f "$generated"
	"$mkconfig" -o "$generated" || fail "$mkconfig failed, so $grub_cfg stays as it is"
	first=$(kernel_lines "$generated" | head -n 1)
	case " $first" in *[[:space:]]root=*) ;; *) fail "$mkconfig made no entry with a root file system, so $grub_cfg stays as it is" ;; esac
	lost=$(arguments_missing_from "$first" | paste -sd ' ' -)
	[ -z "$lost" ] || fail "$mkconfig would drop the kernel arguments $lost from $grub_cfg; add them to /etc/default/grub, or run it yourself"
}

install_grub_cfg() {
	chmod --reference="$grub_cfg" "$generated" 2>/dev/null || true # an EFI partition has no modes
	flush_under "$generated"
	mv "$generated" "$grub_cfg"
	flush_under "$grub_cfg"
}

# Prints the entries that may boot: the first, and where another is the default, each of the kernel that runs.
likely_entries() {
	kernel_lines "$1" | head -n 1
	case $(grub_setting GRUB_DEFAULT) in "" | 0) return 0 ;; esac
	image=$(words </proc/cmdline | sed -n 's|^BOOT_IMAGE=\(.*/\)\{0,1\}||p')
	kernel_lines "$1" | awk -v image="$image" '{ name = $1; sub(/.*\//, "", name) } name == image'
}

grubby_arguments() { grubby --info=DEFAULT | sed -n 's/^args="\(.*\)"$/\1/p'; }

# grubby_choose ARGUMENTS takes every choice out of all entries, and puts these in.
grubby_choose() {
	chosen=$(grubby --info=ALL | sed -n 's/^args="\(.*\)"$/\1/p' | words | grep -Ex "$choosing" | cut -d= -f1 | sort -u | paste -sd ' ' -)
	[ -z "$chosen" ] || grubby --update-kernel=ALL --remove-args="$chosen"
	[ -z "$1" ] || grubby --update-kernel=ALL --args="$1"
	flush_under /boot /boot/loader/entries /boot/grub2/grubenv /etc
}

boot_with_v2() {
	if [ "$loader" = grubby ]; then
		present=$(grubby_arguments)
		[ -n "$present" ] || fail "grubby names no default entry; see \`grubby --info=DEFAULT\`"
		[ -e "$switch/choice" ] || printf '%s\n' "$present" | words | { grep -Ex "$choosing" || true; } | paste -sd ' ' - | note choice
		grubby_choose $unified
		grubby_arguments | all_choose_v2 || fail "after grubby, the default entry does not have just $unified; see \`grubby --info=DEFAULT\`"
	else
		edit_grub_settings
		generate_grub_cfg
		likely_entries "$generated" | all_choose_v2 ||
			fail "an entry that may boot did not get just $unified from /etc/default/grub; look for it in /etc/grub.d"
		note generated </dev/null
		install_grub_cfg
	fi
	echo "the next boot has $unified"
}

# It comes after GRUB's settings are back. An old copy of grub.cfg would not do: it may name a kernel that has gone since.
boot_as_before() {
	[ -e "$switch/choice" ] || [ -e "$switch/generated" ] || return 0
	find_boot_loader || fail "the boot loader cannot be put back: $obstacle"
	if [ "$loader" = grubby ]; then
		grubby_choose "$(cat "$switch/choice")"
	else
		generate_grub_cfg
		install_grub_cfg
	fi
	echo "the next boot has the kernel arguments from before"
}

# file: lib/reboot
# No file in /run outlives a boot, so the mark tells whether one has happened. The delay lets this job end first.
reboot_soon() {
	touch /run/kubehop-rebooting
	flush
	systemd-run --on-active=3 --timer-property=AccuracySec=1s systemctl reboot
}

# file: steps/cgroup-back
# From here on a resume must make the switch anew. The receipts stay, as they keep the node cordoned.
for receipt in "$dir/jobs/cgroup/exit" "$dir/jobs/cgroup-boot/exit"; do [ ! -d "${receipt%/*}" ] || echo 1 >"$receipt"; done
flush
if [ ! -e "$switch/begun" ]; then
	echo "nothing had changed"
	exit 0
fi
undo_edits "$switch/originals"
boot_as_before

# What runs has read the old settings, unless the node has booted meanwhile.
booted_since begun && booted=true || booted=false
rm -rf "$switch.old"
mv "$switch" "$switch.old"
rm -rf "$switch.old"
[ $booted = false ] || reboot_soon
