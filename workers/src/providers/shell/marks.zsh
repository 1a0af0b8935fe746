# Read in place of ~/.zshenv. zsh then finds the owner's other files by itself.
__nc_file=$NIGHTCREW_COMMAND_FILE
if (( ${+NIGHTCREW_ZDOTDIR} )); then ZDOTDIR=$NIGHTCREW_ZDOTDIR; else unset ZDOTDIR; fi
unset NIGHTCREW_COMMAND_FILE NIGHTCREW_ZDOTDIR
[[ -f ${ZDOTDIR:-$HOME}/.zshenv ]] && source ${ZDOTDIR:-$HOME}/.zshenv

__nc_mark() { builtin printf '\033]133;%s;k=@KEY@;%s\007' "$1" "${2-}" >/dev/tty }
__nc_end() { set +eux +o pipefail; __nc_mark E "$1" }
__nc_start() { builtin printf '%s\n' "$(<$__nc_file.shown)"; __nc_mark S }
__nc_typed() {
    local line=${${${1[1,300]}//\%/%25}//;/%3B}
    __nc_mark C "${line//[[:cntrl:]]/ }"
}
__nc_prompt() { __nc_mark D $? }
__nc_no_history() { return 1 }
precmd_functions+=(__nc_prompt)
preexec_functions+=(__nc_typed)
zshaddhistory_functions+=(__nc_no_history)
