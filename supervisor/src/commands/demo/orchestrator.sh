# The demo's scripted Orchestrator. It runs once per turn, with that turn's messages on stdin.
set -eu
messages=$(cat)

if printf '%s\n' "$messages" | grep -q '\] goal from owner$'; then
    nightcrew plan import "$(dirname "$0")/plan.toml"
    nightcrew plan approve
fi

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
