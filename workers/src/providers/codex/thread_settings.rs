//! The settings of a tab's thread: its role text and its sandbox.
//!
//! Codex replaces a setting where nightcrew has to add to it. So these are built from the owner's config as the server
//! has read it, with all of its files and flags.

use std::{fs, path::Path};

use serde_json::{Map, Value, json};

use crate::{
    protocol::{Access, LaunchSpec},
    providers::linked_worktree::LinkedWorktree,
};

/// The name of the permission profile that nightcrew defines for the thread.
const PROFILE: &str = "nightcrew";
/// What a Worker may not change in the repository's git folder: the settings, and the state of other checkouts.
const PROTECTED: [&str; 8] = ["config", "config.worktree", "hooks", "info", "modules", "worktrees", "HEAD", "index"];

/// The parameters that starting and resuming a thread share. `owners` is the server's answer to `config/read`, and
/// `folders` are those of `--add-dir`.
pub(super) fn parameters(spec: &LaunchSpec, is_confined: bool, owners: &Value, folders: &[String]) -> Value {
    let instructions = owners["config"]["developer_instructions"].as_str().into_iter().chain([&*spec.agent.role_text]);
    json!({
        "developerInstructions": instructions.collect::<Vec<_>>().join("\n\n"),
        "config": if is_confined { without_a_sandbox(spec) } else { sandbox(spec, owners, folders) },
        "model": owners["config"]["model"].as_str().filter(|_| spec.agent.model.is_some()),
    })
}

/// Codex's own sandbox runs no command inside nightcrew's. With full access Codex never asks, so an agent that is to ask
/// gets a profile that allows as much under another name.
fn without_a_sandbox(spec: &LaunchSpec) -> Value {
    let open = json!({"filesystem": {":root": "write"}, "network": {"enabled": true}});
    match spec.agent.asks {
        true => json!({"default_permissions": PROFILE, format!("permissions.{PROFILE}"): open}),
        false => json!({"default_permissions": ":danger-full-access"}),
    }
}

/// A permission profile that extends the owner's. Unlike `sandbox_mode`, it can protect files in a writable folder.
fn sandbox(spec: &LaunchSpec, owners: &Value, folders: &[String]) -> Value {
    let config = &owners["config"];
    let flag = |key: &str| config[key].as_str().filter(|_| owners["origins"][key]["name"]["type"] == "sessionFlags");
    let access = match flag("default_permissions").or(flag("sandbox_mode")).map(|mode| mode.trim_start_matches(':')) {
        Some("danger-full-access") => Access::Full,
        Some("workspace-write" | "workspace") => Access::OwnFolder,
        Some("read-only") => Access::Read,
        _ => spec.agent.access,
    };
    // The names of Codex's own profiles begin with a colon. Among those, `access` chooses.
    let owners_profile = config["default_permissions"].as_str().filter(|name| !name.starts_with(':'));
    let mut profile = match (access, owners_profile) {
        (Access::Full, _) => return json!({"default_permissions": ":danger-full-access"}),
        (Access::Read, None) => return json!({"default_permissions": ":read-only"}),
        (Access::OwnFolder, None) => workspace_profile(&config["sandbox_workspace_write"]),
        (_, Some(name)) => json!({"extends": name}),
    };
    let files = &mut profile["filesystem"];
    files[":workspace_roots"] = json!({".": if access == Access::Read { "read" } else { "write" }});
    if access == Access::OwnFolder {
        folders.iter().for_each(|folder| files[&*spec.folder.join(folder).to_string_lossy()] = json!("write"));
        git_files(&spec.folder).into_iter().for_each(|(path, access)| files[path] = access);
    }
    json!({"default_permissions": PROFILE, format!("permissions.{PROFILE}"): profile})
}

/// The owner's `[sandbox_workspace_write]` table as a profile.
fn workspace_profile(table: &Value) -> Value {
    let roots = table["writable_roots"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let closed = [("exclude_slash_tmp", ":slash_tmp"), ("exclude_tmpdir_env_var", ":tmpdir")];
    let closed = closed.into_iter().filter(|(key, _)| table[key] == true).map(|(_, place)| (place, "read"));
    let files: Map<String, Value> =
        roots.map(|root| (root, "write")).chain(closed).map(|(path, access)| (path.into(), access.into())).collect();
    json!({"extends": ":workspace", "filesystem": files, "network": {"enabled": table["network_access"] == true}})
}

/// The access that a commit needs. Git creates `packed-refs.lock` and other files directly in the repository's git
/// folder, so that folder has to be writable, and what must not change in it is named.
fn git_files(checkout: &Path) -> Map<String, Value> {
    let entries = match LinkedWorktree::at(checkout) {
        Some(LinkedWorktree { own, shared }) if own != shared => {
            // Only what exists can be protected. Without this, a Worker could make the folder and put hooks in it.
            let _ = fs::create_dir(shared.join("hooks"));
            let protected = PROTECTED.map(|name| (shared.join(name), "read"));
            [(shared, "write"), (own, "write")].into_iter().chain(protected).collect()
        }
        Some(LinkedWorktree { own, .. }) => vec![(own, "write")],
        None => vec![(checkout.join(".git"), "write")],
    };
    let existing = entries.into_iter().filter(|(path, _)| path.exists());
    existing.map(|(path, access)| (path.to_string_lossy().into_owned(), access.into())).collect()
}
