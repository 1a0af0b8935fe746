//! Simulates activity outside the plan: Blueprints, the map, checklists, GOs and Workers without a task.

use nightcrew_core::api::{Caller, Request};
use serde_json::{Value, json};

use super::world::World;

pub fn request(name: &str, with: Value) -> Request {
    serde_json::from_value(json!({"name": name, "with": with})).unwrap()
}

impl World {
    /// Makes a random request as the owner. Most are refused.
    pub fn act_beside_the_plan(&mut self) {
        let (name, task, enabled) = (json!({"name": "nightly"}), self.any_task(), self.dice.percent(70));
        let requests = match self.dice.below(21) {
            0..6 => {
                let mut file = json!(crate::bench::plan(&["first", "second"]));
                file["task"][0]["run"] = json!("update");
                file["task"][1] = json!({"id": "second", "needs": ["first"], "unless": "check", "go": self.dice.percent(20).then_some("it")});
                vec![request("blueprint_add", json!({"name": "nightly", "file": file})), request("blueprint_run", name)]
            }
            6 => vec![request(
                "cron_add",
                json!({"name": "runs", "line": "@hourly", "zone": "UTC", "missed": "once", "action": {"blueprint": name}}),
            )],
            7 => vec![request("blueprint_cancel", name)],
            8 => vec![request("blueprint_switch", json!({"name": "nightly", "enabled": enabled}))],
            9 => vec![request("blueprint_remove", name)],
            10..13 => vec![request(
                "map_draw",
                json!({"description": self.dice.roll().to_string(), "provider": enabled.then_some("resuming")}),
            )],
            13 => vec![request("worker_start", json!({"text": "look", "kind": "qa", "lane": enabled}))],
            16 | 17 => vec![request("plan_spec", json!({"text": self.dice.roll().to_string(), "now": !enabled}))],
            19 | 20 => {
                let builder =
                    self.team.open_tabs().find(|tab| tab.builders_lane().is_some()).map(|tab| tab.name.clone());
                match builder {
                    Some(tab) => vec![request("worker_submit", json!({"tab": tab, "id": task, "fields": {}}))],
                    None => vec![request("worker_start", json!({"text": "try", "kind": "builder"}))],
                }
            }
            18 => vec![request("planner_start", json!({"text": "plan more"}))],
            _ => vec![request("checklist_amend", json!({"of": task, "amendment": {"add": ["more"]}}))],
        };
        requests.into_iter().for_each(|request| drop(self.ask(Caller::Owner, request)));
    }

    pub fn keep_a_list_or_ask(&mut self, worker: Caller) {
        let requests = [
            request("checklist_add", json!({"texts": ["more"]})),
            request("checklist_set", json!({"items": ["c1"], "state": "done"})),
            request("go_ask", json!({"what": "tag it"})),
            request("ask", json!({"text": "which?", "choices": ["this"]})),
        ];
        let request = self.dice.pick(&requests).unwrap();
        let _ = self.ask(worker, request);
    }
}
