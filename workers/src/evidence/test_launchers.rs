//! Brings the npm script or the make rule that a task's test calls along to the old code. Without that, a test that is
//! new would fail there only because its launcher is missing.

use super::{
    command_lines::calls_in,
    judge_settings::{json, rules_for},
    test_changes::TestChanges,
    test_files::is_named_like_a_check,
};
use crate::git::{Git, Result};

/// Each file that has such a launcher, with its old text and the launcher's new version.
pub async fn with_new_launchers(git: &Git, changes: &TestChanges, test: &str) -> Result<Vec<(String, String)>> {
    let mut written = Vec::new();
    for call in calls_in(test, "") {
        // A script such as `lint` may be what the task delivers.
        let names: Vec<String> = call
            .words
            .iter()
            .skip(1)
            .filter(|word| word.contains("test") && is_named_like_a_check(word))
            .cloned()
            .collect();
        let name = match call.words.first().map(String::as_str) {
            Some("npm" | "pnpm" | "yarn" | "bun") => "package.json",
            Some("make") => "Makefile",
            _ => continue,
        };
        let path = format!("{}{name}", call.folder);
        if names.is_empty() || !changes.all.iter().any(|file| file.path == path && file.existed && file.exists) {
            continue;
        }
        let (old, new) = (git.text_at(&changes.base, &path).await?, git.text_at(&changes.head, &path).await?);
        if name == "Makefile" {
            let had = rules_for(&old, &names, is_named_like_a_check);
            let rules = rules_for(&new, &names, is_named_like_a_check).into_iter().filter(|rule| !had.contains(rule));
            // Of two rules with the same name, make takes the later.
            written.push((path, rules.fold(old, |text, rule| format!("{text}\n{rule}\n"))));
        } else if let (mut manifest @ serde_json::Value::Object(_), new) = (json(&old), json(&new)) {
            let mut scripts = manifest["scripts"].as_object().cloned().unwrap_or_default();
            scripts.extend(names.iter().filter_map(|name| Some((name.clone(), new["scripts"].get(name)?.clone()))));
            manifest["scripts"] = scripts.into();
            written.extend((manifest != json(&old)).then(|| (path, manifest.to_string())));
        }
    }
    Ok(written)
}
