# The demo's scripted Worker. It runs once per turn, in its lane, with that turn's messages on stdin.
set -eu
messages=$(cat)
mkdir -p lib tests
step() {
    printf '\033[1m* %s\033[0m\n' "$1" >&2
    sleep "$DEMO_PAUSE" # so that there is time to watch
}
step "Reading the messages"
printf '%s\n' "$messages" | sed -En '/\] (brief|bounce) from /,$p' | sed -n '2,12s/^/  /p' >&2
if [ -n "${DEMO_ON_THE_PAGE:-}" ]; then
    nightcrew turn used --input 21000 --output 2600 --cost 0.24
    case $NIGHTCREW_TASK:$messages in
    report:*"] brief from "*)
        step "Asking the owner"
        nightcrew ask "The report ends with the sum of all expenses. What should that line be called?" --choice Total --choice Sum
        exit
        ;;
    esac
fi
step "Writing the code and its test"

case $NIGHTCREW_TASK:$messages in
csv:*"] bounce from "*)
    cat >lib/csv.sh <<'END'
csv_row() {
    case $1 in
    *,*) printf '"%s",%s\n' "$1" "$2" ;;
    *) printf '%s,%s\n' "$1" "$2" ;;
    esac
}
END
    cat >>tests/csv.sh <<'END'
[ "$(csv_row 'Paper, A4' 30)" = '"Paper, A4",30' ] || exit 1
END
    summary="Quote names that contain a comma"
    ;;
csv:*)
    # This first try passes its own test and misses a criterion, which the review finds.
    cat >lib/csv.sh <<'END'
csv_row() { printf '%s,%s\n' "$1" "$2"; }
END
    cat >tests/csv.sh <<'END'
. ./lib/csv.sh
[ "$(csv_row Coffee 12)" = Coffee,12 ] || exit 1
END
    summary="Add csv_row"
    ;;
total:*)
    cat >lib/total.sh <<'END'
total() {
    sum=0
    while read -r amount _; do sum=$((sum + amount)); done
    echo "$sum"
}
END
    cat >tests/total.sh <<'END'
. ./lib/total.sh
[ "$(total <expenses.txt)" = 42 ]
END
    summary="Add total"
    ;;
report:*)
    cat >report.sh <<'END'
. ./lib/csv.sh
. ./lib/total.sh
while read -r amount name; do csv_row "$name" "$amount"; done <expenses.txt
csv_row Total "$(total <expenses.txt)"
END
    cat >tests/report.sh <<'END'
[ "$(sh report.sh)" = 'Coffee,12
"Paper, A4",30
Total,42' ]
END
    if printf '%s\n' "$messages" | grep -q '^Sum'; then
        for file in report.sh tests/report.sh; do sed 's/Total/Sum/' "$file" >renamed && mv renamed "$file"; done
    fi
    summary="Add the report"
    ;;
esac

step "Committing: $summary"
git add -A
git commit --allow-empty -qm "$summary"
nightcrew report done --summary "$summary (scripted)"
