# inputs: path body
# This is one compound command, which sh reads to its end before it runs any of it.
{
PATH=${path}; LC_ALL=C; export PATH LC_ALL; cd /
${body}
}
