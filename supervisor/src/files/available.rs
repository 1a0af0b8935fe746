//! Finds the providers and skills that a plan's tasks can name, for the prompts of those who write plans.

use std::{fs, path::Path};

use nightcrew_core::state::{Available, Environment, Settings};

use super::providers::locate;

/// A skill in one of these is a Markdown file, or a folder with a SKILL.md.
const SKILL_FOLDERS: [&str; 4] = [".agents/skills", ".claude/skills", ".codex/skills", "skills"];
const MOST_SKILLS: usize = 50;

pub(super) fn find(settings: &Settings, repository: &Path, environment: &Environment) -> Available {
    let installed =
        settings.providers.iter().filter(|(_, provider)| locate(provider, repository, environment).is_some());
    let mut skills: Vec<String> = SKILL_FOLDERS.iter().flat_map(|folder| skills_in(repository, folder)).collect();
    skills.sort();
    skills.truncate(MOST_SKILLS);
    Available { providers: installed.map(|(name, _)| name.clone()).collect(), skills }
}

fn skills_in(repository: &Path, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(repository.join(folder)).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let paths = names.flat_map(|name| [format!("{folder}/{name}"), format!("{folder}/{name}/SKILL.md")]);
    paths.filter(|path| path.ends_with(".md") && repository.join(path).is_file()).collect()
}
