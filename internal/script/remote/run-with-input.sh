# inputs: script size limit print_reading print_done
# This is run.sh for a script that reads input, which may be sent only after the signal, as sh reads ahead. A terminal has
# no end of input, so the bytes are counted. What the script leaves unread is read for it: sh must not run it, and
# sudo 1.9.13 spins for ever on a terminal that is closed with input waiting.
${print_reading}
umask 022; kubehop_script=${script}
{ kubehop_trailer=$({ head -c ${size} | ( (eval "$kubehop_script"); status=$?; cat >/dev/null; exit $status) 2>&1 >&3 3>&-; \
printf '\n%s' "$?"; } | tail -c ${limit}); } 3>&1
${print_done}; printf %s "$kubehop_trailer"; ${print_done}
exit
