//! Reads a Team's tasks, tabs, events and notices, and waits for them to change.

use std::path::PathBuf;

use serde_json::Value;

use super::{Lab, list, text, until};

impl Lab {
    pub fn team(&self) -> Value {
        self.ok(&["status"])["teams"][0].take()
    }

    pub fn task(&self, id: &str) -> Value {
        self.ok(&["task", "show", id])
    }

    pub fn lane(&self, id: &str) -> PathBuf {
        text(&self.task(id)["lane"]["path"]).into()
    }

    /// The tab's entry in the status, or null if the tab is closed.
    pub fn tab(&self, name: &str) -> Value {
        list(&self.team()["tabs"]).iter().find(|tab| tab["name"] == name).cloned().unwrap_or_default()
    }

    pub fn token(&self, name: &str) -> String {
        let launch = until(name, || self.tab(name)["launch"].as_str().map(str::to_owned));
        format!("{}.{launch}", text(&self.team()["id"]))
    }

    /// A tab that is starting may have no terminal yet, so this waits for one.
    pub fn screen(&self, tab: &str) -> String {
        let (code, answer) = until(&format!("{tab} has a terminal"), || {
            let (code, answer) = self.ask(None, &["tab", "read", tab], "");
            let is_starting = answer["error"]["message"].as_str().is_some_and(|why| why.contains(" is starting, "));
            (!is_starting).then_some((code, answer))
        });
        assert_eq!(code, 0, "{tab}: {answer:#}");
        text(&answer["text"]).to_owned()
    }

    #[track_caller]
    pub fn await_status(&self, id: &str, status: &str) -> Value {
        until(&format!("{id} is {status}"), || Some(self.task(id)).filter(|task| task["status"] == status))
    }

    #[track_caller]
    pub fn await_holdup(&self, id: &str, cause: &str) -> Value {
        until(&format!("the {cause} holds up {id}"), || Some(self.task(id)).filter(|task| task["held_up_by"] == cause))
    }

    #[track_caller]
    pub fn await_tab(&self, name: &str, state: &str) -> Value {
        until(&format!("{name} is {state}"), || Some(self.tab(name)).filter(|tab| tab["state"] == state))
    }

    /// Waits until the tab is in a turn and has confirmed that turn's messages.
    #[track_caller]
    pub fn await_work(&self, name: &str) {
        until(&format!("{name} works"), || {
            Some(self.tab(name)).filter(|tab| tab["state"] == "working" && tab["queued"] == 0)
        });
    }

    /// Waits until the tab is idle and has no message left to be delivered.
    #[track_caller]
    pub fn await_rest(&self, name: &str) -> Value {
        until(&format!("{name} rests"), || {
            Some(self.tab(name)).filter(|tab| tab["state"] == "idle" && tab["queued"] == 0)
        })
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        let mut all: Vec<Value> = Vec::new();
        loop {
            let after = all.last().map_or("0".into(), |event| event["seq"].to_string());
            let page = self.ok(&["events", "--after", &after]);
            all.extend_from_slice(list(&page));
            if list(&page).len() < 500 {
                return all.into_iter().filter(|event| kind.is_empty() || event["kind"] == kind).collect();
            }
        }
    }

    /// Waits for the event of this kind with this number, counted from one.
    #[track_caller]
    pub fn await_event(&self, kind: &str, number: usize) -> Value {
        until(&format!("{kind} number {number}"), || self.events(kind).get(number - 1).cloned())
    }

    pub fn inbox(&self, kind: &str) -> Vec<Value> {
        list(&self.ok(&["inbox"])).iter().filter(|entry| entry["kind"] == kind).cloned().collect()
    }

    /// Waits for a message of this kind in the owner's inbox, and returns the text of the first.
    #[track_caller]
    pub fn await_inbox(&self, kind: &str) -> String {
        until(kind, || self.inbox(kind).first().map(|entry| text(&entry["text"]).to_owned()))
    }

    pub fn notices(&self) -> Vec<Value> {
        list(&self.ok(&["notice", "list"])).to_vec()
    }

    #[track_caller]
    pub fn await_notice(&self) -> Value {
        until("a notice", || self.notices().first().cloned())
    }

    /// Waits for a notice that contains these words, and returns its text.
    #[track_caller]
    pub fn notice_text(&self, words: &str) -> String {
        until(words, || {
            self.notices().iter().map(|notice| text(&notice["text"]).to_owned()).find(|own| own.contains(words))
        })
    }

    /// Waits for a notice that contains these words, and returns its id.
    #[track_caller]
    pub fn notice_about(&self, words: &str) -> String {
        let notice = until(words, || self.notices().into_iter().find(|notice| text(&notice["text"]).contains(words)));
        text(&notice["id"]).to_owned()
    }
}
