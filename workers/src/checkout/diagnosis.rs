//! Works out whether a command failed because its checkout lacks something, such as a program, a dependency or a port.

use std::{
    io::ErrorKind,
    net::{Ipv4Addr, TcpListener},
    path::Path,
};

use super::{Checkout, python, redirect::Redirect};
use crate::command_verdict::Symptom;

const VENVS: [&str; 2] = [".venv", "venv"];
const NODE_MODULES: &str = "node_modules";

/// A likely fault in the environment, described for the owner.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Suspicion {
    pub fault: String,
    /// If false, the work itself may have caused the symptom. The fault then counts only if the destination branch
    /// alone shows it too.
    pub is_certain: bool,
}

fn certain(fault: String) -> Option<Suspicion> {
    Some(Suspicion { fault, is_certain: true })
}

fn possible(fault: String) -> Option<Suspicion> {
    Some(Suspicion { fault, is_certain: false })
}

fn words_of(command: &str) -> impl Iterator<Item = &str> + Clone {
    command.split(|letter: char| letter.is_whitespace() || ";&|()'\"".contains(letter)).filter(|word| !word.is_empty())
}

/// Whether a port in `text` is in use. The command's own processes have all ended, so another program must hold it.
fn names_a_taken_port(text: &str) -> bool {
    let mut ports = text.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse::<u16>().ok());
    ports.any(|port| {
        port >= 1024
            && TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_err_and(|error| error.kind() == ErrorKind::AddrInUse)
    })
}

impl Checkout {
    /// Looks for a fault of the environment behind a failed command. `subfolder` is the folder of the repository in
    /// which the owner created the Team.
    pub fn suspect(
        &self,
        command: &str,
        output: &str,
        symptom: Option<&Symptom>,
        subfolder: Option<&str>,
    ) -> Option<Suspicion> {
        let misplaced = subfolder
            .filter(|folder| !command.contains(folder))
            .and_then(|folder| self.written_for(folder, command, symptom));
        misplaced.or_else(|| self.missing_dependency(command, output, symptom?))
    }

    fn written_for(&self, folder: &str, command: &str, symptom: Option<&Symptom>) -> Option<Suspicion> {
        let paths = words_of(command).map(|word| word.split("::").next().unwrap_or(word));
        let only_there: Vec<&str> =
            paths.filter(|path| !self.path.join(path).exists() && self.path.join(folder).join(path).exists()).collect();
        // A bare word, such as `test` in `npm test`, may match a folder by chance.
        let is_certain =
            symptom == Some(&Symptom::NoProject) || only_there.iter().any(|path| path.contains(['/', '.']));
        let fault = format!(
            "commands run at the top of the repository, and this one is written for {folder}. Begin it with: cd {folder} &&"
        );
        (is_certain || !only_there.is_empty()).then_some(Suspicion { fault, is_certain })
    }

    fn missing_dependency(&self, command: &str, output: &str, symptom: &Symptom) -> Option<Suspicion> {
        let is_program = matches!(symptom, Symptom::NoProgram(_));
        match symptom {
Symptom::Denied(what) => certain(what.clone()),
Symptom::NamesTheOwners => certain("the command has to use paths from the top of its lane".into()),
Symptom::NoService => possible("a service that the command needs does not answer".into()),
Symptom::PortInUse => Some(Suspicion {
fault: "a port that the command needs is in use, also when it runs alone. Each lane has ports of its own, from \
                        $NIGHTCREW_PORT_FIRST to $NIGHTCREW_PORT_LAST".into(),
is_certain: names_a_taken_port(&format!("{command} {output}")),
}),
Symptom::NoProgram(name) | Symptom::NoModule(name) if let Some(folder) = self.installed_only_for_the_owner(name, is_program) => {
certain(format!("{name} is in the owner's {folder}, and the lane has no {folder}. It needs a `setup` that makes one"))
}
Symptom::NoProgram(name) if !name.contains(['/', '.']) => Some(Suspicion {
fault: format!("{name} is not installed, or is not on the lane's PATH"),
// With the `path` setting, the program may belong to the repository, and the work may have removed it.
is_certain: self.programs.is_empty() && words_of(command).any(|word| word == name),
}),
Symptom::NoProgram(path) | Symptom::NoFile(path) => {
let path = self.only_the_owners(Path::new(path))?;
// Only `.env` files and dependency folders are certain. Any other ignored file may be the output of a build that the
// work has broken.
let top = path.iter().next()?.to_str()?;
Some(Suspicion {
fault: format!("git ignores {}, so the lane lacks it. `setup` has to make it, or `.worktreeinclude` to name it", path.display()),
is_certain: top.starts_with(".env") || ((top == NODE_MODULES || VENVS.contains(&top)) && !self.path.join(top).exists()),
})
}
_ => None,
}
    }

    /// Finds the dependency folder that holds the program or module in the owner's checkout, if this checkout lacks
    /// that whole folder. An active virtual environment does not count, since this checkout has an overlay of it.
    fn installed_only_for_the_owner(&self, name: &str, is_program: bool) -> Option<&'static str> {
        let owners = self.owners.first().filter(|_| !name.starts_with(['.', '/']))?;
        let is_active =
            |folder: &str| python::prefixes_on_path(&self.inherited).any(|prefix| prefix == owners.join(folder));
        let mut absent = VENVS
            .into_iter()
            .chain([NODE_MODULES])
            .filter(|folder| !self.path.join(folder).exists() && !is_active(folder));
        absent.find(|folder| {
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

    /// Returns `path` relative to the checkout, if it is an ignored file that only the owner's checkout has.
    fn only_the_owners<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let inner = path.strip_prefix(&self.path).or_else(|_| path.strip_prefix(".")).unwrap_or(path);
        let owners =
            self.owners.first().filter(|owners| owners.join(inner).exists() && !self.path.join(inner).exists())?;
        Redirect::new(self).is_ignored(owners, inner).then_some(inner)
    }
}
