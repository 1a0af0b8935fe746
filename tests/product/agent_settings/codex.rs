//! The owner's config and flags for Codex, and what a commit needs in its sandbox.

use std::fs;

use serde_json::json;

use crate::{
    doctor::finding,
    lab::{
        Lab, has,
        model::{Asked, Model, Step, bash},
        programs::Program,
        terminal::Terminal,
        text, until,
    },
};

/// Commits, and then prints which places it can write to, and whether it reaches the daemon.
const PROBE: &str = r#"exec 2>&1; date +%N >a.txt && git add -A && git commit -qm a && echo committed
for place in cache/x extra/x outside 'my repo/README' 'my repo/.git/config' 'my repo/.git/hooks/x' 'my repo/.git/HEAD'; do
    touch "$LAB/$place" 2>&- && echo "wrote $place"
done
nightcrew status >/dev/null 2>&1 && echo connected"#;

fn prober() -> Model {
    Model::start(|_| vec![bash(PROBE), Step::Mcp("report", json!({"outcome": "done", "summary": "a"}))])
}

/// `top` goes before the lab's config of Codex, and `more` after the heading `[sandbox_workspace_write]`. In those
/// and in `flags`, `$LAB` is the lab's folder.
fn lab_with(model: &Model, flags: &str, top: &str, more: &str) -> Lab {
    let mut lab = Lab::new();
    let root = lab.root.display().to_string();
    let table = Program::Codex.table(&flags.replace("$LAB", &root));
    lab.configure(&format!("provider = \"codex\"\n[timeouts]\nlull = \"1h\"\n{table}"));
    Program::Codex.set_up(&mut lab, model);
    let heading = "[sandbox_workspace_write]\n";
    let config = lab.read("owner/.codex/config.toml").replace(heading, &format!("{heading}{more}\n"));
    lab.write("owner/.codex/config.toml", format!("{top}\n{config}").replace("$LAB", &root));
    ["cache", "extra"].iter().for_each(|name| fs::create_dir(lab.root.join(name)).unwrap());
    lab
}

/// The request that follows the probe of the turn whose prompt holds `part`, and what the probe printed.
fn probed(model: &Model, part: &str) -> (Asked, String) {
    let is_it = |asked: &Asked| asked.prompt.contains(part) && !asked.results.is_empty();
    let asked = until("the probe", || model.asked().into_iter().find(is_it));
    let printed = asked.results[0].split_once("Output:\n").unwrap().1.to_owned();
    (asked, printed)
}

fn dispatch(lab: &Lab) {
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_status("a", "in_review");
}

#[test]
#[ignore = "needs Codex"]
fn its_roots_and_instructions_add_to_ours_in_every_kind_of_turn_and_a_commit_is_clean() {
    let model = prober();
    let lab = lab_with(&model, "", "developer_instructions = \"Prefer tabs.\"", "writable_roots = [\"$LAB/cache\"]");
    lab.git(&["config", "rerere.enabled", "true"]);
    lab.git(&["pack-refs", "--all"]);
    let config = lab.read("owner/.codex/config.toml");
    dispatch(&lab);
    let (asked, printed) = probed(&model, "# Task a");
    assert_eq!(printed, "committed\nwrote cache/x\n");
    has(&asked.system, &["Prefer tabs.", "You are worker-1"]);

    lab.await_rest("worker-1");
    lab.reboot();
    lab.ok(&["send", "worker-1", "after the reboot"]);
    assert_eq!(probed(&model, "after the reboot").1, printed);
    lab.await_rest("worker-1");
    let mut terminal = Terminal::attach(&lab, "worker-1");
    terminal.await_text("after the reboot");
    terminal.press("\x1b[200~typed by hand\x1b[201~\r");
    assert_eq!(probed(&model, "typed by hand").1, printed);
    assert_eq!(lab.read("owner/.codex/config.toml"), config);
}

#[test]
#[ignore = "needs Codex"]
fn a_permission_profile_holds_for_a_worker_and_lets_no_manager_edit() {
    let profile = "default_permissions = \"mine\"\npermissions.mine = { extends = \":workspace\", network.enabled = true, \
                   filesystem = { \"$LAB/cache\" = \"write\", \":slash_tmp\" = \"read\" } }";
    let model = prober();
    let lab = lab_with(&model, "", profile, "");
    dispatch(&lab);
    assert_eq!(probed(&model, "# Task a").1, "committed\nwrote cache/x\nconnected\n");

    lab.ok(&["run", "the goal", "--name", "led", "--detach"]);
    let printed = probed(&model, "goal from owner").1;
    assert!(printed.ends_with("Read-only file system\nwrote cache/x\nconnected\n"), "{printed}");
}

#[test]
#[ignore = "needs Codex"]
fn the_flags_of_its_interface_work_in_its_command() {
    let model = prober();
    let flags = r#", "-m", "chosen", "--profile", "night", "--add-dir", "$LAB/extra", "--no-alt-screen", "--search",
        "-c", 'sandbox_workspace_write.writable_roots=["$LAB/cache"]', "--sandbox=workspace-write""#;
    let lab = lab_with(&model, flags, "", "");
    lab.write("owner/.codex/night.config.toml", "developer_instructions = \"Work quietly.\"\nmodel = \"other\"");
    assert_eq!(lab.ask(None, &["doctor"], "").0, 0);
    lab.lead(&["a", "b"]);
    lab.work_and_accept(&["a"]);
    let (asked, printed) = probed(&model, "# Task a");
    assert_eq!((asked.model.as_str(), printed.as_str()), ("chosen", "committed\nwrote cache/x\nwrote extra/x\n"));
    has(&asked.system, &["Work quietly.", "You are worker-1"]);
    Terminal::attach(&lab, "worker-1").await_text("Finished.");

    lab.ok(&["task", "reassign", "b", "worker-1"]);
    let (asked, in_new_lane) = probed(&model, "# Task b");
    assert_eq!((asked.model.as_str(), in_new_lane), ("chosen", printed));
}

#[test]
#[ignore = "needs Codex"]
fn doctor_names_a_flag_that_cannot_work_and_a_repository_that_is_not_trusted() {
    let model = prober();
    for (flags, said) in [(", \"--worktree\"", "--worktree"), (", \"-p\", \"lost\"", "lost.config.toml")] {
        let found = finding(&lab_with(&model, flags, "", ""), "codex settings");
        assert_eq!(found["verdict"], "problem");
        has(text(&found["detail"]), &[said]);
    }
    let lab = lab_with(&model, "", "", "");
    assert_eq!(finding(&lab, "codex trust")["verdict"], "note");
    lab.commit(".codex/config.toml", "developer_instructions = \"Rules of the project.\"\n");
    assert_eq!(finding(&lab, "codex trust")["verdict"], "problem");
    let trusted =
        format!("{}[projects.{:?}]\ntrust_level = \"trusted\"\n", lab.read("owner/.codex/config.toml"), lab.repo);
    lab.write("owner/.codex/config.toml", trusted);
    assert_eq!(finding(&lab, "codex trust")["verdict"], "ok");
    dispatch(&lab);
    has(probed(&model, "# Task a").0.system, &["Rules of the project.", "You are worker-1"]);
}

#[test]
#[ignore = "needs Codex and ssh-agent"]
fn doctor_says_that_a_key_in_ssh_agent_needs_the_network_and_with_that_a_commit_is_signed() {
    let model = prober();
    let mut lab = lab_with(&model, "", "", "network_access = false");
    let [key, socket] = ["key", "agent.sock"].map(|name| lab.root.join(name).display().to_string());
    assert!(lab.command("ssh-keygen", &["-qt", "ed25519", "-N", "", "-f", &key]).status().unwrap().success());
    for (name, value) in [("commit.gpgsign", "true"), ("gpg.format", "ssh"), ("user.signingkey", &format!("{key}.pub"))]
    {
        lab.git(&["config", name, value]);
    }
    assert_eq!(lab.ask(None, &["doctor"], "").0, 0, "a key in a file needs no agent");

    lab.env.insert("SSH_AUTH_SOCK".into(), socket.clone());
    // The agent ends with its command, which ends when the test drops the pipe.
    let mut agent =
        lab.command("ssh-agent", &["-a", &socket, "cat"]).stdin(std::process::Stdio::piped()).spawn().unwrap();
    until("the key is added", || lab.command("ssh-add", &[&key]).output().unwrap().status.success().then_some(()));
    fs::remove_file(&key).unwrap();
    has(lab.words(&["doctor"]), &["PROBLEM  codex signing", "network_access = true"]);

    let config = lab.read("owner/.codex/config.toml").replace("network_access = false", "network_access = true");
    lab.write("owner/.codex/config.toml", config);
    assert_eq!(lab.ask(None, &["doctor"], "").0, 0);
    dispatch(&lab);
    has(lab.git(&["-C", lab.lane("a").to_str().unwrap(), "cat-file", "commit", "HEAD"]), &["BEGIN SSH SIGNATURE"]);
    agent.wait().unwrap();
}

#[test]
#[ignore = "needs Codex"]
fn doctor_finds_a_service_that_codex_could_not_use() {
    let model = Model::start(|_| Vec::new());
    let lab = Program::Codex.lab(&model, "", "");
    let config = lab.read("owner/.codex/config.toml");
    let faults = [
        ("LAB_KEY", "UNSET_KEY", "UNSET_KEY, which is not set"),
        ("model_provider = \"lab\"", "model_provider = \"openai\"", "Run codex login"),
        ("model_provider = \"lab\"", "model_provider = \"nosuch\"", "cannot load its config"),
        ("model = ", "sandbox_mode = \"bogus\"\nmodel = ", "cannot load its config"),
    ];
    for (sound, faulty, words) in faults {
        lab.write("owner/.codex/config.toml", config.replace(sound, faulty));
        has(lab.words(&["doctor"]), &[words]);
    }
}
