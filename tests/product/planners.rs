//! What those who write plans are told, and a Planner that joins a running Team.

use crate::lab::{Lab, has};

#[test]
fn the_prompts_name_the_installed_providers_and_the_repositorys_skills() {
    let lab = Lab::with("[providers.other]\nkind = \"command\"\ncommand = [\"true\"]\nmodel = \"small\"");
    [".claude/skills/sql/SKILL.md", "skills/style.md", "skills/notes.txt"]
        .iter()
        .for_each(|file| lab.commit(file, "text"));
    lab.ok(&["run", "Goal", "--planner", "--detach"]);
    lab.ok(&["send", "orchestrator", "Hello"]);
    for role in ["planner", "orchestrator"] {
        let named = [
            "Installed: other, script.",
            "small of other",
            "has: .claude/skills/sql/SKILL.md, skills/style.md.",
            "`personality`, any",
        ];
        has(lab.turn(role, 1), &named);
    }
}

#[test]
fn a_planner_joins_a_running_team_adds_to_its_plan_and_can_be_started_again() {
    let lab = Lab::new();
    lab.script("orchestrator", "nightcrew plan approve; true");
    lab.script("planner", r#"nightcrew plan import "$LAB/plan.toml""#);
    lab.ok(&["run", "--detach", "--plan", &lab.plan_file(&["a"])]);
    lab.await_event("plan_approved", 1);
    lab.await_rest("orchestrator");
    lab.refused("unknown_provider", &["planner", "start", "More", "--provider", "none"]);
    for (turn, id) in [(1, "b"), (2, "c")] {
        lab.plan_file(&[id]);
        lab.ok(&["planner", "start", "Plan one more"]);
        has(
            lab.turn("planner", turn),
            &["an approved plan already", "message from owner\nPlan one more", "- a: pending"],
        );
        has(lab.turn("orchestrator", turn + 1), &[&format!("- {id}: pending")]);
        lab.refused("two_planners", &["planner", "start", "Again"]);
        lab.ok(&["tab", "close", "planner", "--yes"]);
    }
}
