//! Starts bash, zsh or fish with a script that prints the command marks. The owner's start-up files still run, and are
//! not changed.

use std::{fs, io, path::Path};

use crate::{environment::Environment, home::private_folder};

/// The folder of the start-up script, inside the launch's scratch folder.
pub(super) const START_FOLDER: &str = "start";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Bash,
    Zsh,
    Fish,
}

impl Dialect {
    /// Recognises a shell by its program's name, which may end in a version.
    pub fn of(program: &str) -> Option<Self> {
        let name = Path::new(program).file_name()?.to_str()?;
        [("bash", Self::Bash), ("zsh", Self::Zsh), ("fish", Self::Fish)]
            .into_iter()
            .find(|(start, _)| name.starts_with(start))
            .map(|(_, dialect)| dialect)
    }

    /// Writes the start-up file, and returns the command line that reads it.
    pub(super) fn prepare(
        self,
        program: &str,
        scratch: &Path,
        command_file: &Path,
        key: &str,
        environment: &Environment,
    ) -> io::Result<Vec<String>> {
        let folder = scratch.join(START_FOLDER);
        private_folder(&folder)?;
        let (name, script) = match self {
            Self::Bash => ("bashrc", include_str!("marks.bash")),
            Self::Zsh => (".zshenv", include_str!("marks.zsh")),
            Self::Fish => ("marks.fish", include_str!("marks.fish")),
        };
        let file = folder.join(name);
        fs::write(&file, script.replace("@KEY@", key))?;
        // Paths are passed as variables, so that they need no quoting. Each script unsets them.
        let mut line = vec!["/usr/bin/env".to_owned(), format!("NIGHTCREW_COMMAND_FILE={}", command_file.display())];
        let file = file.display().to_string();
        match self {
            Self::Bash => line.extend([program.into(), "--rcfile".into(), file]),
            Self::Zsh => {
                line.extend(environment.get("ZDOTDIR").map(|own| format!("NIGHTCREW_ZDOTDIR={own}")));
                line.extend([format!("ZDOTDIR={}", folder.display()), program.into()]);
            }
            Self::Fish => line.extend([
                format!("NIGHTCREW_MARKS={file}"),
                program.into(),
                "-C".into(),
                "source $NIGHTCREW_MARKS".into(),
            ]),
        }
        line.push("-i".into());
        Ok(line)
    }

    /// The fixed line that is typed to run the command file. Ctrl-U first clears keys that were typed ahead. The line
    /// prints its own start and end marks, which work even if a command has replaced the prompt's hooks. Options such
    /// as `set -e` end with the command.
    pub(super) fn run_line(self) -> &'static str {
        match self {
            Self::Bash | Self::Zsh => "\x15 __nc_start; source \"$__nc_file\"; { __nc_end $?; } 2>/dev/null\r",
            Self::Fish => "\x15 __nc_start; source $__nc_file; __nc_mark E $status\r",
        }
    }
}
