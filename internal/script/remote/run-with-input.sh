# inputs: script size limit marker
# This is run.sh for a script that reads input, which may be sent only after the signal, as sh reads ahead. A terminal has
# no end of input, so the bytes are counted. What the script leaves unread is read for it: sh must not run it, and
# sudo 1.9.13 spins for ever on a terminal that is closed with input waiting.
# shellcheck disable=SC2283 # the = is part of the signal
printf =%s-reading= ${marker}
umask 022; kubehop_script=${script}
{ kubehop_trailer=$({ head -c ${size} | ( (eval "$kubehop_script"); status=$?; cat >/dev/null; exit $status) 2>&1 >&3 3>&-; \
printf '\n%s' "$?"; } | tail -c ${limit}); } 3>&1
# shellcheck disable=SC2283 # the = is part of the signal
printf =%s-done= ${marker}; printf %s "$kubehop_trailer"; printf =%s-done= ${marker}
exit
