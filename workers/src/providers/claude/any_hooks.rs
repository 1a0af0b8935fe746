//! Any process in the tab can send a hook, or write the files that are read here.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Claude, state_files};
use crate::{
    any_input::{frames, seeded},
    providers::{
        any_frames::{completes_only_on, facts_after},
        driver::Driver,
    },
};

fn hooks() -> Value {
    let events = [
        json!({"hook_event_name": "SessionStart", "source": "startup"}),
        json!({"hook_event_name": "SessionStart", "source": "clear"}),
        json!({"hook_event_name": "UserPromptSubmit", "prompt": "[nightcrew 1] brief"}),
        json!({"hook_event_name": "Stop", "last_assistant_message": "Done.", "background_tasks": []}),
        json!({"hook_event_name": "StopFailure", "error": "rate_limit", "last_assistant_message": "resets 3pm"}),
        json!({"hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": {"command": "ls"}}),
        json!({"hook_event_name": "Notification", "notification_type": "idle_prompt"}),
        json!({"hook_event_name": "Status", "cost": {"total_cost_usd": 0.5}, "rate_limits": {"day": {"used_percentage": 100, "resets_at": 1}}}),
    ];
    let complete = |mut event: Value| {
        (event["session_id"], event["transcript_path"], event["pid"]) =
            (json!("s"), json!("/nowhere/s.jsonl"), json!(2));
        event
    };
    events.into_iter().map(complete).collect()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_turn_completes_only_on_a_stop_and_a_hook_prints_json_or_nothing(hooks in frames(hooks())) {
        let (mut claude, mut printed) = (Claude::default(), Vec::new());
        let facts = facts_after(|tab| {
            printed.extend(hooks.iter().map(|hook| claude.hook(tab, hook.clone())));
            claude.finish(tab);
        });
        prop_assert!(completes_only_on("Stop", &hooks, &facts));
        prop_assert!(printed.iter().all(|text| text.is_empty() || serde_json::from_str::<Value>(text).is_ok()));
    }

    #[test]
    fn a_transcript_is_counted_once_and_only_a_users_row_is_a_receipt(rows in frames(json!([
        {"type": "assistant", "message": {"id": "a", "usage": {"input_tokens": 9, "output_tokens": 5, "cache_read_input_tokens": 1}}},
        {"type": "queue-operation", "content": "the mark"},
        {"type": "user", "message": {"content": "the mark"}},
    ]))) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, rows.iter().map(|row| format!("{row}\n")).collect::<String>()).unwrap();
        let read = |times: usize| {
            let mut claude = Claude::default();
            facts_after(|tab| (0..times).for_each(|_| claude.meter.read_tokens(tab, file.path()))).len()
        };
        prop_assert_eq!(read(1), read(2));
        let is_received = state_files::find_prompt(file.path(), &mut 0, "the mark").unwrap();
        prop_assert_eq!(is_received, rows.iter().any(|row| row["type"] == "user" && row["message"]["content"] == "the mark"));
    }
}
