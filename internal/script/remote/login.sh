# inputs: raw_mode print_ready marker start_shell
${raw_mode}
${print_ready}
# Input is thrown away up to the opening line, so that a password which sudo left unread is never run.
line=
until [ "$line" = "#${marker}" ]; do read -r line || exit; done
${start_shell}
