#!/usr/bin/env bash
# usage: man-page.sh ENGINE FILE
# Writes engine(1), with each command as the program's own help gives it.
set -euo pipefail
engine=$1

roff() {
    sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e 's/…/.../g' -e "s/^[.']/\\\\\\&&/"
}

describe_command() {
    local help
    help=$("$engine" "$1" --help | roff)
    printf '.SS "%s"\n' "$(sed -n 's/^ *\(engine .*\)/\1/p' <<<"$help" | head -n 1)"
    awk 'NR <= 2 || /Options:$/ || /^$/ || /\\-\\-(help|work=DIR|results=DIR|json)  / { next }
         match($0, /^  \\-/) { sub(/^ +/, ""); split($0, part, /   */); print ".TP\n.B " part[1] "\n" part[2]; next }
         { sub(/^ +/, ""); print }' <<<"$help"
}

{
    printf '.TH ENGINE 1 "" "%s"\n' "$("$engine" --version | cut -d ' ' -f 1,2)"
    sed '/^@COMMANDS@$/,$d' "$(dirname "$0")/engine.1.in"
    for command in $("$engine" list commands | awk 'NR > 1 && /^[a-z]/ { print $1 }'); do
        describe_command "$command"
    done
    sed '1,/^@COMMANDS@$/d' "$(dirname "$0")/engine.1.in"
} >"$2"
