# The demo's scripted Orchestrator. It runs once per turn, with that turn's messages on stdin.
set -eu
messages=$(cat)

[ -z "${DEMO_ON_THE_PAGE:-}" ] || nightcrew turn used --input 9000 --output 700 --cost 0.11

# A script cannot change its plan, so it offers the same one when it is asked for another.
if printf '%s\n' "$messages" | grep -q -e '\] goal from owner$' -e '^So I do not approve the plan yet'; then
    nightcrew plan import "$(dirname "$0")/plan.toml"
    nightcrew plan approve
fi
! nightcrew plan show | grep -q -e '^Plan (draft)' -e '^Plan (paused)' || exit 0

for task in $(printf '%s\n' "$messages" | sed -n 's/^Task \([a-z]*\) is reported done.*/\1/p'); do
    if [ "$task" = csv ] && ! nightcrew task diff csv | grep -qF '*,*)'; then
        nightcrew task bounce csv --reason "a name with a comma is not quoted" \
            --evidence "lib/csv.sh prints \$1 as it is, and tests/csv.sh tries no comma"
    else
        nightcrew task accept "$task"
    fi
done

nightcrew task land
for task in $(nightcrew plan show | sed -n 's/^  \([a-z]*\)  *pending  *ready$/\1/p'); do
    nightcrew task dispatch "$task"
done

if nightcrew plan show | grep -q '^  report  *done  *landed as'; then
    nightcrew plan account "report.sh prints the expenses as CSV, and then their total." --met yes \
        --caveat "No test has a name with a quotation mark in it." --look-at "lib/csv.sh, whose quoting was mended in review."
fi
