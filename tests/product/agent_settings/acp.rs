//! What the protocol leaves to an ACP agent: how it asks for permission, logs in and counts tokens.

use serde_json::json;

use crate::{
    acp::scripted,
    lab::{
        has,
        model::{Model, bash},
        programs::Program,
        text, until,
    },
};

#[test]
fn a_request_for_permission_that_names_only_its_call_is_judged_by_that_call() {
    let script = r#"ask_about() {
            printf '{"jsonrpc":"2.0","id":"q","method":"session/request_permission","params":{"sessionId":"s1","toolCall":{"toolCallId":"%s"},"options":[{"optionId":"yes","name":"","kind":"allow_once"},{"optionId":"no","name":"","kind":"reject_once"}]}}\n' "$1"
            read -r answer; printf '%s\n' "$answer" | sed 's/.*"optionId":"\([a-z]*\)".*/\1/' >>"$LAB/answers"
        }
        update '{"sessionUpdate":"tool_call","toolCallId":"run","title":"Run","kind":"execute"}'
        for call in inside outside; do update '{"sessionUpdate":"tool_call","toolCallId":"'$call'","title":"Edit","kind":"edit"}'; done
        update '{"sessionUpdate":"tool_call_update","toolCallId":"inside","locations":[{"path":"'"$PWD"'/a.txt"}]}'
        update '{"sessionUpdate":"tool_call_update","toolCallId":"outside","locations":[{"path":"'"$LAB"'/a.txt"}]}'
        for call in run inside outside unheard-of; do ask_about $call; done; : >"$LAB/marks/asked"; await never"#;
    let lab = scripted("", script);
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("asked");
    assert_eq!(lab.read("answers"), "yes\nyes\nno\nno\n");
}

#[test]
fn an_agent_that_wants_a_login_gets_one_if_the_choice_is_clear() {
    let both: &[&str] = &["browser", "right-key"];
    let cases = [
        (&["right"][..], "", true, 1),
        (both, ", RIGHT_KEY = \"dummy\"", true, 1),
        (both, ", NIGHTCREW_ACP_LOGIN = \"right-key\"", true, 1),
        (both, "", false, 0),
        (&["wrong"], "", false, 1),
    ];
    for (ids, more, gets_in, tries) in cases {
        let methods: Vec<String> = ids.iter().map(|id| json!({"id": id, "name": id}).to_string()).collect();
        let lab = scripted(&format!("env = {{ LOGINS = '{}'{more} }}", methods.join(",")), "end");
        lab.ok(&["run", "goal", "--detach"]);
        match gets_in {
            true => drop(lab.await_event("turn_ended", 1)),
            false => has(text(&lab.await_notice()["text"]), &["its login (Authentication required)"]),
        }
        assert_eq!(lab.read("frames").matches("\"authenticate\"").count(), tries, "{ids:?}{more}");
    }
}

#[test]
fn usage_is_a_running_total_unless_its_figures_show_otherwise() {
    for (figures, input, output) in [("100:5 250:12 450:20", 450, 20), ("100:9 150:4 200:7", 450, 20)] {
        let script = format!(
            r#"set -- {figures}; shift $((TURN - 1)); i=${{1%:*}} o=${{1#*:}}
            reply '"result":{{"stopReason":"end_turn","usage":{{"inputTokens":'$i',"outputTokens":'$o',"totalTokens":'$((i + o))'}}}}'"#
        );
        let lab = scripted("", &script);
        lab.ok(&["run", "goal", "--detach"]);
        for turn in 1..3 {
            lab.await_event("turn_ended", turn);
            lab.ok(&["send", "orchestrator", "again"]);
        }
        lab.await_event("turn_ended", 3);
        let usage = lab.team()["usage"].take();
        assert_eq!((&usage["input"], &usage["output"]), (&json!(input), &json!(output)), "{figures}");
    }
}

#[test]
#[ignore = "needs OpenCode"]
fn opencode_keeps_the_owners_rules_for_commands_and_doctor_names_those_that_it_loses() {
    let model = Model::start(|_| vec![bash("touch \"$LAB/marks/forbidden\""), bash("echo allowed")]);
    let lab = Program::OpenCode.lab(&model, "[timeouts]\nstartup = \"5m\"", "");
    let rules = json!({"bash": {"touch *": "deny"}, "edit": {"*.env": "deny"}});
    lab.write("owner/.config/opencode/opencode.json", json!({"permission": rules}).to_string());
    lab.ok(&["run", "goal", "--detach"]);
    let asked = until("both commands", || model.asked().into_iter().find(|asked| asked.results.len() == 2));
    has(&asked.results[1], &["allowed"]);
    assert!(!lab.root.join("marks/forbidden").exists());
    has(lab.words(&["doctor"]), &["replaces your deny rules for edit"]);
}
