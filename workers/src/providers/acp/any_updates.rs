//! The agent runs in the sandbox, so it can send anything.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Acp, retries::Retries};
use crate::{
    any_input::{frames, seeded, text},
    providers::any_frames::{completes_only_on, facts_after},
};

fn real() -> Value {
    let call = json!({"toolCallId": "c", "title": "Edit", "kind": "edit", "status": "pending", "locations": [{"path": "/a/../b"}], "rawInput": {"command": "ls"}});
    let chunk = |kind: &str| json!({"sessionId": "s", "update": {"sessionUpdate": kind, "content": {"type": "text", "text": "[nightcrew 1] hi"}}});
    json!([
        chunk("agent_message_chunk"),
        chunk("agent_thought_chunk"),
        {"sessionId": "s", "update": {"sessionUpdate": "tool_call", "toolCallId": "c", "title": "Run", "status": "in_progress"}},
        {"sessionId": "s", "update": {"sessionUpdate": "usage_update", "used": 1, "size": 9, "cost": {"amount": 0.5, "currency": "USD"}}},
        {"sessionId": "s", "toolCall": call, "options": [{"optionId": "y", "name": "Yes", "kind": "allow_once"}]},
        {"stopReason": "end_turn", "usage": {"totalTokens": 14, "inputTokens": 9, "outputTokens": 5, "thoughtTokens": 1, "cachedReadTokens": 2}},
        {"stopReason": "refusal"},
        {"code": 429, "message": "retry in 3s", "data": {"errorKind": "rate_limit"}},
    ])
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_turn_completes_only_if_a_response_says_so(frames in frames(real())) {
        let facts = facts_after(|tab| {
            let mut acp = Acp::new(&tab.spec.agent);
            (acp.session, acp.is_ready) = ("s".into(), true);
            for frame in frames.clone() {
                if acp.turn.is_none() {
                    acp.prompt(tab, None, "go on".into());
                }
                match frame {
                    _ if frame.get("update").is_some() => acp.handle_update(tab, frame),
                    _ if frame.get("toolCall").is_some() => acp.handle_request(tab, json!(1), "session/request_permission", frame),
                    _ => acp.end_turn(tab, serde_json::from_value(frame.clone()).map_or(Ok(frame), Err)),
                }
            }
        });
        prop_assert!(completes_only_on("end_turn", &frames, &facts));
    }

    #[test]
    fn one_piece_of_a_log_or_a_thought_gives_a_turn_up_at_most_once(said in text("level=ERROR |session.id=s |message=|error=\"|stream error|attempt |Retrying|**|rate limit")) {
        let mut retries = Retries::default();
        said.lines().for_each(|line| retries.logged(line, "s"));
        retries.thought(&said);
        prop_assert!([retries.give_up_if_due(), retries.give_up_if_due()].iter().flatten().count() <= 1);
    }
}
