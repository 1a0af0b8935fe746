//! The server runs in the sandbox, so it can send anything.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::Codex;
use crate::{
    any_input::{frames, seeded},
    providers::any_frames::{completes_only_on, facts_after},
};

fn real() -> Value {
    let counts = json!({"inputTokens": 9, "cachedInputTokens": 2, "outputTokens": 5});
    let error = json!({"message": "try again in 2h", "codexErrorInfo": {"responseTooManyFailedAttempts": {"httpStatusCode": 429}}});
    json!([
        {"method": "turn/started", "params": {"turn": {"id": "t", "status": "inProgress"}}},
        {"method": "turn/completed", "params": {"turn": {"id": "t", "status": "completed"}}},
        {"method": "turn/completed", "params": {"turn": {"id": "t", "status": "failed", "error": error}}},
        {"method": "item/started", "params": {"item": {"type": "commandExecution", "id": "c"}}},
        {"method": "item/completed", "params": {"item": {"type": "commandExecution", "id": "c"}}},
        {"method": "item/completed", "params": {"item": {"type": "agentMessage", "text": "Done."}}},
        {"method": "thread/tokenUsage/updated", "params": {"tokenUsage": {"total": counts, "last": counts}}},
        {"method": "thread/status/changed", "params": {"status": {"type": "active", "activeFlags": ["waitingOnUserInput"]}}},
        {"method": "account/rateLimits/updated", "params": {"rateLimits": {"primary": {"usedPercent": 100, "resetsAt": 1}}}},
        {"id": 4, "method": "item/commandExecution/requestApproval", "params": {"command": "ls", "reason": "why"}},
        {"method": "serverRequest/resolved", "params": {"requestId": 4}},
    ])
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_turn_completes_only_if_a_frame_says_so(frames in frames(real())) {
        let mut codex = Codex::default();
        let facts = facts_after(|tab| {
            for frame in &frames {
                let method = frame["method"].as_str().unwrap_or_default();
                match frame.get("id") {
                    Some(id) => codex.handle_request(tab, id.clone(), method, &frame["params"]),
                    None => codex.handle_notification(tab, method, frame["params"].clone()),
                }
            }
        });
        prop_assert!(completes_only_on("completed", &frames, &facts));
    }
}
