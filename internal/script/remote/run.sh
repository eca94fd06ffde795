# inputs: script limit print_done
# A trailer follows the script's output: the end of its standard error, and its status on the last line.
# Those travel behind the output because a terminal has only one stream.
umask 022; kubehop_script=${script}
{ kubehop_trailer=$({ (eval "$kubehop_script") </dev/null 2>&1 >&3 3>&-; printf '\n%s' "$?"; } | tail -c ${limit}); } 3>&1
${print_done}; printf %s "$kubehop_trailer"; ${print_done}
