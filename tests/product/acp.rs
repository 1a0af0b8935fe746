//! The `acp` provider, with the real agent programs and with a scripted agent that breaks the protocol.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::lab::{
    Lab, has, list,
    model::{Model, Step, bash},
    programs::Program,
    signal,
    terminal::Terminal,
    text, until,
};

/// For each prompt it sources the script `acp`, which has `say`, `ask` and `end` to answer with. With `LOGINS`,
/// a list of methods, it wants a login by the one whose id begins with `right`.
const AGENT: &str = r#"
echo 'A banner on stdout'
reply() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
update() { printf '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s1","update":%s}}\n' "$1"; }
say() { update "{\"sessionUpdate\":\"agent_message_chunk\",\"content\":{\"type\":\"text\",\"text\":\"$1\"}}"; }
end() { reply "\"result\":{\"stopReason\":\"${1:-end_turn}\"}"; }
ask() {
    options='[{"optionId":"ever","name":"","kind":"allow_always"},{"optionId":"yes","name":"","kind":"allow_once"},{"optionId":"no","name":"","kind":"reject_once"}]'
    printf '{"jsonrpc":"2.0","id":"q","method":"session/request_permission","params":{"sessionId":"s1","options":%s,"toolCall":{"toolCallId":"t","title":"Do it","kind":"%s","locations":[{"path":"%s"}]}}}\n' "$options" "$1" "$2"
    read -r answer; printf '%s\n' "$answer" | sed 's/.*"optionId":"\([a-z]*\)".*/\1/' >>"$LAB/answers"
}
await() { until [ -e "$LAB/marks/$1" ]; do sleep 0.02; done; }
TURN=0
while read -r line; do
    id=$(printf '%s\n' "$line" | grep -o '"id":[0-9]*' | head -1 | cut -d: -f2)
    printf '%s\n' "$line" >>"$LAB/frames"
    case $line in
    *'"initialize"'*) reply "\"result\":{\"protocolVersion\":1,\"authMethods\":[$LOGINS]}"; locked=$LOGINS;;
    *'"authenticate"'*) case $line in *'"methodId":"right'*) locked=; esac; reply '"result":{}';;
    *'"session/new"'*) [ "$locked" ] && reply '"error":{"code":-32000,"message":"Authentication required"}' && continue
        reply '"result":{"sessionId":"s1"}';;
    *'"session/prompt"'*) TURN=$((TURN + 1)); . "$LAB/scripts/acp";;
    esac
done"#;

pub fn scripted(more: &str, script: &str) -> Lab {
    let lab = Lab::new();
    let program = lab.write("acp.sh", AGENT);
    lab.configure(&format!("provider = \"chat\"\n[timeouts]\nlull = \"1h\"\n[providers.chat]\nkind = \"acp\"\ncommand = [\"sh\", {program:?}]\n{more}"));
    lab.script("acp", script);
    lab
}

fn turn(lab: &Lab, tab: &str, number: usize) -> Value {
    until("the turn ends", || list(&lab.ok(&["tab", "turns", tab])).get(number - 1).cloned())
}

#[test]
fn frames_that_are_unknown_malformed_or_oversized_are_logged_and_are_no_success() {
    let script = r#"case $TURN in
        1) update '{"sessionUpdate":"from_the_future"}'; echo '{"jsonrpc":"2.0","method":"_odd"}'
           echo '{"jsonrpc":"2.0","id":7,"method":"fs/read_text_file"}'; read -r answer; echo "$answer" >"$LAB/answers"
           say 'fine \u001b]0;title\u0007'; end;;
        2) say begun; printf '{"id":%s,"result":{"stopReason":"end_turn","x":"' "$id"; head -c 34000000 /dev/zero | tr '\0' x; echo '"}}'
           echo '{"broken'; await go; end from_the_future;;
        *) end;;
    esac"#;
    let lab = scripted("", script);
    lab.ok(&["run", "goal", "--detach"]);
    assert_eq!(turn(&lab, "orchestrator", 1)["end"], "completed");
    has(lab.read("answers"), &["-32601"]);
    has(lab.screen("orchestrator"), &["A banner on stdout", "> goal", "fine"]);
    lab.ok(&["send", "orchestrator", "again"]);
    lab.await_tab("orchestrator", "unknown");
    lab.mark("go");
    assert_eq!(turn(&lab, "orchestrator", 2)["end"], "failed");
    has(
        lab.read("state folder/daemon.log"),
        &["from_the_future", "_odd", "fs/read_text_file", "a frame of over", "no JSON-RPC"],
    );
    assert_eq!((turn(&lab, "orchestrator", 3)["end"].take(), lab.notices().len()), (json!("completed"), 0));
}

#[test]
fn the_policy_allows_a_worker_its_lane_and_never_for_ever() {
    let script = r#"ask edit "$PWD/a.txt"; ask edit "$PWD/../b.txt"; ask delete "$LAB/x"; ask execute /; ask other /; await go; end"#;
    let lab = scripted("", script);
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    let answers = until("five answers", || {
        std::fs::read_to_string(lab.root.join("answers")).ok().filter(|all| all.lines().count() == 5)
    });
    assert_eq!((answers.as_str(), lab.notices().len()), ("yes\nno\nno\nyes\nno\n", 0));
    has(lab.read("frames"), &["\"mcpServers\":[{", "NIGHTCREW_TOKEN"]);
}

#[test]
fn each_question_has_its_own_notice_and_an_answer_made_without_a_daemon_is_kept() {
    let lab = scripted(
        "approvals = \"ask\"",
        r#"ask edit /first; ask edit /second; await go; say answered; end; : >"$LAB/marks/ended""#,
    );
    lab.ok(&["run", "goal", "--detach"]);
    let first = lab.await_notice();
    has(text(&first["text"]), &["orchestrator asks for permission", "/first"]);
    lab.ok(&["notice", "answer", text(&first["id"]), "deny"]);
    let second = lab.await_notice();
    lab.refused("unknown_notice", &["notice", "answer", text(&first["id"]), "allow"]);
    lab.ok(&["notice", "answer", text(&second["id"]), "allow"]);
    lab.await_tab("orchestrator", "working");
    signal(&lab.daemon(), Signal::SIGKILL);
    lab.ok(&["daemon", "stop"]);
    lab.mark("go");
    lab.await_mark("ended");
    assert_eq!(
        (turn(&lab, "orchestrator", 1)["reply"].take(), lab.read("answers")),
        (json!("answered"), "no\nyes\n".into())
    );
}

#[test]
fn the_owner_can_type_to_it_and_a_draft_outlasts_a_message() {
    let lab = scripted("", "say \"Reply $TURN\"; end");
    lab.ok(&["run", "goal", "--detach"]);
    turn(&lab, "orchestrator", 1);
    let mut terminal = Terminal::attach(&lab, "orchestrator");
    terminal.press("half a senx\x7f");
    terminal.await_text("> half a sen");
    lab.ok(&["send", "orchestrator", "news"]);
    turn(&lab, "orchestrator", 2);
    terminal.press("tence\r");
    terminal.await_text("Reply 3");
    has(lab.read("frames"), &["\"text\":\"half a sentence\""]);
}

fn works_in_its_lane_and_reports_through_mcp(program: Program, model_name: &str) {
    let model = Model::start(move |asked| {
        let lane = asked.prompt.split_once("Your lane is ").unwrap().1.split_once(", on branch").unwrap().0;
        let write = |path: String| match program {
            Program::Gemini => Step::Tool("write_file", json!({"file_path": path, "content": "done\n"})),
            _ => Step::Tool("write", json!({"filePath": path, "content": "done\n"})),
        };
        vec![
            write(format!("{lane}/a.txt")),
            bash("git add -A && git commit -qm a"),
            Step::Mcp("report", json!({"outcome": "done", "summary": "wrote a"})),
        ]
    });
    let lab = program.lab(&model, "[timeouts]\nstartup = \"5m\"", &format!("model = {model_name:?}"));
    lab.lead(&["a"]);
    lab.work_and_accept(&["a"]);
    lab.ok(&["task", "land"]);
    assert_eq!(lab.git(&["show", "main:a.txt"]), "done");
    has(&model.asked()[0].model, &[model_name.rsplit('/').next().unwrap()]);
    has(&model.asked()[0].prompt, &["You are worker-1, a Worker"]);
    has(lab.words(&["doctor"]), &["the tested version"]);
}

#[test]
#[ignore = "needs Gemini CLI"]
fn gemini_works_in_its_lane_and_reports_through_mcp() {
    works_in_its_lane_and_reports_through_mcp(Program::Gemini, "gemini-2.5-flash-lite");
}

#[test]
#[ignore = "needs OpenCode"]
fn opencode_works_in_its_lane_and_reports_through_mcp() {
    works_in_its_lane_and_reports_through_mcp(Program::OpenCode, "anthropic/claude-haiku-4-5");
}
