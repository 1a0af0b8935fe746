#!/usr/bin/env python3
"""Freezes a release: uses its binary to make a store with every kind of row, and records what it answers.

    tests/releases/freeze.py BINARY FOLDER

tests/product/releases.rs holds every later build to what is written to FOLDER. A frozen folder is never made again.
"""
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

binary, frozen = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
root = Path("/tmp/nightcrew-frozen")
repo, home = root / "my repo", root / "state folder"
lab_source = (Path(__file__).parent / "../product/lab/mod.rs").read_text()
environment = {
    "PATH": f"{root}/tools:/usr/bin:/bin", "HOME": f"{root}/owner", "NIGHTCREW_HOME": str(home), "LAB": str(root),
    "GIT_CONFIG_NOSYSTEM": "1", "LANG": "C.UTF-8",
}

# Every setting that the release has.
CONFIG = f"""provider = "script"
worker_provider = "script"
model = "large"
permissions = "workspace"
max_workers = 12
max_agents = 40
min_free_disk_mb = 0
setup = "true"
release_gate = "test -f README"
merge_subject = "Land {{task}} on {{branch}}: {{title}}"
notify = "true"
contracts = "docs/contracts"
curator = {{ mode = "curator", every = "30m" }}
budget = {{ tokens = 9000000, cost = 500, time = "300d" }}
suggestions = {{ provider = "script", model = "small" }}
gates = {{ lint = "true", check = "true" }}
kinds = {{ writer = "You write." }}
retries = {{ report = 2, gate = 2, bounce = 3, restart = 3 }}

[roles]
{"".join(f'{role} = {{ provider = "script", model = "large" }}{chr(10)}' for role in
         "orchestrator planner curator cartographer worker lead challenger".split())}
[timeouts]
{"".join(f'{name} = "1h"{chr(10)}' for name in
         "startup acknowledge setup gate command background health stall lull round suggestion unreachable undo".split())}
[providers]
{"".join(f'{name} = {{ command = ["/nowhere/agent"] }}{chr(10)}' for name in "claude codex gemini opencode".split())}
[providers.script]
kind = "command"
command = ["sh", "{root}/agent.sh"]
env = {{ COLOUR = "blue" }}
model = "large"
resume = false
tools = true
mcp = true
approvals = "policy"
"""
THAW = 'until [ -e "$LAB/marks/thaw" ]; do sleep 0.02; done'
TASKS = {
    "landed": 'gates = ["lint", "check"]\nfiles = ["landed.txt"]\nedit = ["landed.txt"]\nread = ["README"]\nkind = "writer"',
    "remote": 'peer = "far"', "completed": "", "cancelled": "", "blocked": "", "failed": "", "held": "", "review": "",
    "accepted": "", "working": "", "pending": 'needs = ["working"]', "published": 'go = "Publish it"',
    "command": 'run = "echo made >command.txt"\nunless = "false"',
    "checking": f"test = '{THAW}; test -f checking.txt'",
    "staging": f"test = 'case $PWD in */stage) touch \"$LAB/marks/staging\"; {THAW};; esac; test -f staging.txt'",
}
SCRIPTS = {
    "cancelled": "commit cancelled.txt; mark cancelled; await never",
    "blocked": "nightcrew report blocked --summary 'Which port?'",
    "failed": "nightcrew report failed --summary 'It cannot be done'",
    "working": "nightcrew checklist add 'Tidy up'; commit working.txt; mark working; await never",
    "curator": "nightcrew curator verdict ok --next 120m",
    "advisor": "echo Carry on",
    "lead": "nightcrew plan approve; nightcrew task verify paired --pass; true",
    "challenger": "nightcrew task start paired && commit paired.txt && finish",
}


def write(path, text):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_text(text)
    return str(root / path)


def run(*words, text=None, **variables):
    done = subprocess.run(words, cwd=repo, env=environment | variables, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done
    return done.stdout


def ask(*words):
    return json.loads(run(binary, "--json", *words))


def crew(*words):
    return ask("--team", "crew", *words)


def until(probe):
    deadline = time.time() + 60
    while not probe():
        assert time.time() < deadline
        time.sleep(0.05)


def reach(task, status):
    crew("task", "dispatch", task)
    until(lambda: crew("task", "show", task)["status"] == status)


def plan(name, tasks):
    text = 'goal = "Write files"\nspec = "One each."\n[defaults]\nrole = "builder"\nguidance = "Be brief."\npersonality = "calm"\n'
    for task, more in tasks.items():
        test = "" if "test =" in more else f'test = "test -f {task}.txt"\n'
        text += f'[[task]]\nid = "{task}"\ncriteria = ["It is written"]\n{test}{more}\n'
    return write(f"{name}.toml", text)


def fill_the_store():
    ask("run", "--pair", "--yes", "--name", "duo", "--plan", plan("duo", {"paired": ""}))
    ask("goal", "set", "lead", "Keep it tidy", "--rounds", "1", "--team", "duo")
    ask("run", "--orchestrator", "rules", "--name", "ruled", "--plan", plan("ruled", {"ruled": ""}))
    ask("run", "--name", "shut", "--into", "side", "--detach", "--plan", plan("shut", {"unstarted": ""}))
    until(lambda: (root / "turns/orchestrator.1").exists())
    ask("team", "close", "--team", "shut", "--yes", "--force")

    ask("peer", "add", "far", "--command", f"sh {root}/door")
    ask("run", "--name", "crew", "--orchestrator", "owner", "--detach", "--plan", plan("crew", TASKS))
    crew("plan", "approve")
    for task in ["landed", "remote", "command"]:
        reach(task, "in_review")
        crew("task", "accept", task)
        crew("task", "land")
        until(lambda: crew("task", "show", task)["lane"] is None)
    crew("blueprint", "add", "nightly", plan("nightly", {"routine": 'test = "test -f nightly.1-routine.txt"'}))
    crew("blueprint", "run", "nightly", "--wait")
    crew("cron", "add", "yearly", "0 0 1 7 *", "--tz", "UTC", "--missed", "skip", "--send", "owner", "Hello")
    crew("cron", "add", "routine", "@daily", "--tz", "UTC", "--blueprint", "nightly")
    crew("cron", "disable", "routine")
    crew("shell", "open", "build", "--shell", "bash", "--timeout", "10m")
    crew("shell", "run", "build", "true", "--wait")
    crew("curator", "run")
    until(lambda: any(event["kind"] == "round_ended" for event in crew("events")))
    crew("curator", "mode", "heartbeat", "--every", "300d")
    crew("task", "complete", "completed", "--note", "Not needed")
    for task in ["cancelled", "working"]:
        reach(task, "in_progress")
        until((root / "marks" / task).exists)
    crew("task", "cancel", "cancelled")
    for task, status in {"blocked": "blocked", "failed": "failed", "held": "in_review", "review": "in_review",
                         "accepted": "in_review", "staging": "in_review", "checking": "in_progress"}.items():
        reach(task, status)
    crew("task", "hold", "held", "--reason", "Not sure")
    crew("task", "accept", "accepted")
    crew("task", "accept", "staging")
    landing = subprocess.Popen([binary, "task", "land", "staging", "--team", "crew"], cwd=repo, env=environment)
    until((root / "marks/staging").exists)
    landing.kill()
    until(lambda: crew("task", "show", "checking")["detail"] == "gates are running")
    crew("send", crew("task", "show", "working")["worker"], "A message that waits")
    (root / "door").unlink()
    ask("daemon", "restart")
    until(lambda: ask("peer", "list")[0]["error"])


def questions():
    for words in ["status", "closed", "peer list", "inbox", "events", "notice list", "lane list", "cron list",
                  "blueprint list", "why", "recap --since 366d", "daemon status", "goal show lead --team duo",
                  "next show lead --team duo", "plan show --team duo", "plan show --team ruled"]:
        yield words.split()
    for words in ["plan show", "plan export", "budget", "go list", "curator rounds", "blueprint history nightly",
                  "checklist show working", "task diff review", "task diff landed", "tab turns worker-1",
                  *(f"task show {task}" for task in TASKS)]:
        yield [*words.split(), "--team", "crew"]


def commands(words=()):
    text = run(binary, *words, "-h")
    yield " ".join(words), sorted(set(re.findall(r"(?m)^ +(?:-\w, )?(--[\w-]+)", text)))
    listed = re.search(r"(?s)\nCommands:\n(.*?)\n\n", text)
    for name in re.findall(r"(?m)^  (\S+)", listed[1] if listed else ""):
        if name != "help":
            yield from commands((*words, name))


def tools(role):
    server = subprocess.Popen([binary, "mcp"], cwd=repo, env=environment | ({"NIGHTCREW_ROLE": role} if role else {}),
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "freeze", "version": "1"}}
    for frame in [{"id": 1, "method": "initialize", "params": hello}, {"method": "notifications/initialized"},
                  {"id": 2, "method": "tools/list", "params": {}}]:
        print(json.dumps({"jsonrpc": "2.0", **frame}), file=server.stdin, flush=True)
    listed = next(frame for frame in map(json.loads, server.stdout) if frame.get("id") == 2)["result"]["tools"]
    server.communicate()
    schemas = {tool["name"]: tool["inputSchema"] for tool in listed}
    return {name: {"required": schema["required"], "types": {key: value["type"] for key, value in schema["properties"].items()}}
            for name, schema in schemas.items()}


def record(name, entries):
    """One entry a line."""
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries)
    (frozen / name).write_text(f"{{\n{lines}\n}}\n")


root.mkdir()
try:
    for folder in ["turns", "marks", "tools", "my repo"]:
        (root / folder).mkdir()
    os.symlink(shutil.which("git"), root / "tools/git")
    binary = shutil.copy(binary, root / "nightcrew")
    write("owner/.gitconfig", "[user]\nname = Owner\nemail = owner@example.invalid\n")
    write("agent.sh", re.search(r'(?s)const AGENT: &str = r#"(.*?)"#;', lab_source)[1])
    write("state folder/config.toml", CONFIG)
    write("far/config.toml", CONFIG)
    variables = " ".join(f"'{name}={value}'" for name, value in (environment | {"NIGHTCREW_HOME": root / "far"}).items())
    write("door", f"exec env -i {variables} '{binary}' peer serve --access full --name home\n")
    for name, script in SCRIPTS.items():
        write(f"scripts/{name}", script)
    write("my repo/README", "start\n")
    for words in ["init -qb main", "add README", "commit -qm Start"]:
        run("git", *words.split())

    fill_the_store()
    frozen.mkdir(parents=True)
    record("answers.json", [(" ".join(words), ask(*words)) for words in questions()])
    record("commands.json", commands())
    record("tools.json", [(role or "owner", tools(role)) for role in ["", "orchestrator", "worker", "curator", "lead"]])
    ask("daemon", "stop", "--all")
    for name in ["store.redb", "store.format", "config.toml"]:
        shutil.copy(home / name, frozen)
    shutil.copy(root / "crew.toml", frozen / "plan.toml")
    run("git", "bundle", "create", "-q", frozen / "repository.bundle", "--branches")
finally:
    for state in [home, root / "far"]:
        run(binary, "daemon", "stop", "--all", NIGHTCREW_HOME=str(state))
    shutil.rmtree(root)
