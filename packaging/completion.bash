# shellcheck shell=bash
# Completion for engine(1). Commands, options and names come from the program itself.

_engine_ask() {
    "${COMP_WORDS[0]/#\~\//$HOME/}" "$@" 2>/dev/null
}

_engine_listed() {
    _engine_ask list "$1" | awk 'NR > 1 && /^[^ ]/ { print $1 }' | uniq
}

_engine_choices() {
    local command=$1 previous=$2 word=$3
    case $command:$previous:$word in
    :*:-*) echo --help --version ;;
    :*) _engine_listed commands ;;
    cc:*) ;;
    run:--executor:*) echo local slurm ;;
    replay:--fields:*) echo semantic offsets exact ;;
    replay:--store:*) echo model cpu cuda ;;
    *:*:-*) _engine_ask "$command" --help | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p' ;;
    *:--format:* | explore:--strategy:* | explore:--timeouts:* | explore:--backend:*)
        _engine_ask "$command" --help | sed -n "s/^  $previous=\\([a-z|]*\\) .*/\\1/p" | tr '|' ' ' ;;
    *:--work:* | *:--results:* | *:-o:* | *:--output:* | *:--trust:*) ;;
    run:* | check:* | plan:* | pin:* | bisect:*) [[ $word != builtin* ]] || _engine_listed manifests ;;
    get:* | report:* | compare:* | history:* | audit:* | export:* | reproduce:*) ls results 2>/dev/null ;;
    list:*) _engine_ask list | grep -B 1 -x -- '--*' | grep '^[a-z]' && echo campaigns ;;
    init:*) _engine_listed templates ;;
    help:*) _engine_listed kinds && _engine_listed commands && echo manifest profile ;;
    esac
}

_engine() {
    # Bash splits words at colons and equals signs, so builtin:NAME and --option=VALUE are taken from the line.
    local line=${COMP_LINE:0:COMP_POINT} command='' choice choices
    local word=${line##*[[:space:]]} previous=$3
    [[ $word != --*=* ]] || previous=${word%%=*} word=${word#*=}
    ((COMP_CWORD < 2)) || command=${COMP_WORDS[1]}
    read -r -d '' -a choices < <(_engine_choices "$command" "$previous" "$word")
    COMPREPLY=()
    for choice in "${choices[@]}"; do
        [[ $choice != "$word"* ]] || COMPREPLY+=("${choice#"${word%"${word##*:}"}"}")
    done
}

complete -o default -F _engine engine
