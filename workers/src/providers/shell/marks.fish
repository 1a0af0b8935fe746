# Read after the owner's config.fish.
set -g __nc_file $NIGHTCREW_COMMAND_FILE
set -e NIGHTCREW_COMMAND_FILE
set -e NIGHTCREW_MARKS
set -g fish_history ''

function __nc_mark
    builtin printf '\033]133;%s;k=@KEY@;%s\007' $argv[1] "$argv[2]" >/dev/tty
end
function __nc_start
    string join \n <$__nc_file.shown
    __nc_mark S
end
function __nc_typed --on-event fish_preexec
    __nc_mark C (string sub --length 300 -- $argv[1] | string replace -a % %25 | string replace -a ';' %3B | string replace -ra '[[:cntrl:]]' ' ' | string join ' ')
end
function __nc_prompt --on-event fish_prompt --on-event fish_cancel
    __nc_mark D $status
end
