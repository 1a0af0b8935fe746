//! Whether a command failed for want of something that its checkout should have been given.

use std::path::Path;

use super::{Checkout, python, redirect::Redirect};
use crate::gates::Symptom;

const VENVS: [&str; 2] = [".venv", "venv"];
const NODE_MODULES: &str = "node_modules";

impl Checkout {
    /// Words the fault, if the symptom shows one in the environment. `subfolder` is where the owner was at the start.
    pub fn explain(&self, command: &str, symptom: Option<&Symptom>, subfolder: Option<&str>) -> Option<String> {
        let mut words = command.split(|letter: char| letter.is_whitespace() || ";&|()'\"".contains(letter));
        if let Some(folder) = subfolder {
            let is_only_there = |word: &str| {
                let path = word.split("::").next().unwrap_or(word);
                path.contains(['/', '.'])
                    && !self.path.join(path).exists()
                    && self.path.join(folder).join(path).exists()
            };
            if !command.contains(folder) && (symptom == Some(&Symptom::NoProject) || words.clone().any(is_only_there)) {
                return Some(format!(
                    "commands run at the top of the repository, and this one is written for {folder}. Begin it with: cd {folder} &&"
                ));
            }
        }
        let is_program = matches!(symptom?, Symptom::NoProgram(_));
        match symptom? {
            Symptom::NamesTheOwners => Some("the command has to use paths from the top of its lane".into()),
            Symptom::PortInUse => Some(
                "a port that the command needs is in use, also when it runs alone. Each lane has ports of its own, from \
                 $NIGHTCREW_PORT_FIRST to $NIGHTCREW_PORT_LAST"
                    .into(),
            ),
            Symptom::NoProgram(name) | Symptom::NoModule(name) if let Some(folder) = self.installed_only_for_the_owner(name, is_program) => {
                Some(format!("{name} is in the owner's {folder}, and the lane has no {folder}. It needs a `setup` that makes one"))
            }
            Symptom::NoProgram(name) if !name.contains(['/', '.']) && words.any(|word| word == name) => {
                Some(format!("{name} is not installed, or is not on the lane's PATH"))
            }
            Symptom::NoProgram(path) | Symptom::NoVariablesFile(path) if self.is_only_the_owners(Path::new(path)) => {
                Some(format!("git ignores {path}, so the lane lacks it. `setup` has to make it, or `.worktreeinclude` to name it"))
            }
            _ => None,
        }
    }

    /// The folder of dependencies that has the program or module in the owner's checkout, if this checkout lacks that
    /// whole folder. An active virtual environment is not lacking, since the checkout has an overlay of it.
    fn installed_only_for_the_owner(&self, name: &str, is_program: bool) -> Option<&'static str> {
        let owners = self.owners.first().filter(|_| !name.starts_with(['.', '/']))?;
        let is_active =
            |folder: &str| python::prefixes_on_path(&self.inherited).any(|prefix| prefix == owners.join(folder));
        let mut lacking = VENVS
            .into_iter()
            .chain([NODE_MODULES])
            .filter(|folder| !self.path.join(folder).exists() && !is_active(folder));
        lacking.find(|folder| {
            let path = owners.join(folder);
            let places = match (is_program, *folder) {
                (true, NODE_MODULES) => vec![path.join(".bin")],
                (true, _) => vec![path.join("bin")],
                (false, NODE_MODULES) => vec![path],
                (false, _) => python::sites(&path),
            };
            places.iter().any(|place| place.join(name).exists() || place.join(format!("{name}.py")).exists())
        })
    }

    /// Build output is missing when the build has failed, so only a path whose whole top folder is missing counts.
    fn is_only_the_owners(&self, path: &Path) -> bool {
        let inner = path.strip_prefix(&self.path).or_else(|_| path.strip_prefix(".")).unwrap_or(path);
        let lacks_top = inner.iter().next().is_some_and(|top| !self.path.join(top).exists());
        let is_there = |owners: &&std::path::PathBuf| owners.join(inner).exists();
        lacks_top
            && self.owners.first().filter(is_there).is_some_and(|owners| Redirect::new(self).is_ignored(owners, inner))
    }
}
