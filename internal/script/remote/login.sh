# inputs: raw_mode marker start_shell
${raw_mode}
# shellcheck disable=SC2283 # the = is part of the signal
printf =%s-ready= ${marker}
# Input is thrown away up to the opening line, so that a password which sudo left unread is never run.
line=
until [ "$line" = "#${marker}" ]; do read -r line || exit; done
${start_shell}
