# Read in place of ~/.bashrc, by bash 3.2 and later.
__nc_file=$NIGHTCREW_COMMAND_FILE
unset NIGHTCREW_COMMAND_FILE
[ -f ~/.bashrc ] && . ~/.bashrc

__nc_mark() { builtin printf '\033]133;%s;k=@KEY@;%s\007' "$1" "${2-}" >/dev/tty; }
__nc_end() { set +eux +o pipefail; __nc_mark E "$1"; }
__nc_start() { builtin printf '%s\n' "$(<"$__nc_file.shown")"; __nc_mark S; }
__nc_typed() {
    local line
    line=$(HISTTIMEFORMAT= builtin history 1)
    line=${line#*[0-9][ *] }
    line=${line:0:300}
    line=${line//\%/%25}
    line=${line//;/%3B}
    __nc_mark C "${line//[[:cntrl:]]/ }"
}
__nc_prompt() {
    local code=$?
    __nc_armed=
    __nc_mark D $code
    return $code
}

# The history is the only place in which bash has the typed line. It stays out of the owner's history file.
HISTCONTROL= HISTIGNORE=
unset HISTFILE
set +H
if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)); then
    PS0='$(__nc_typed)'${PS0-}
else
    __nc_before() {
        [[ ${__nc_armed-} && -z ${COMP_LINE-} && $BASH_COMMAND != __nc_prompt ]] || return 0
        __nc_armed=
        __nc_typed
    }
    trap '__nc_before "$_"' DEBUG
fi
PROMPT_COMMAND=$'__nc_prompt\n'${PROMPT_COMMAND-}$'\n__nc_armed=1'
