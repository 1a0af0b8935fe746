//! The map of a product: its contracts, which describe its parts, checked against the files of one checkout. Nothing is
//! cached, so a map is never stale.

mod contract;

use std::{
    fs, io,
    path::{Component, Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::folders::children;

const CONTRACT_BYTES: u64 = 256 << 10;
const CONTRACTS: usize = 1000;
/// A larger source file is not searched for an entry point's name.
const SOURCE_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Map {
    /// The folder of the contracts. Like every path here, it is relative to the top of the checkout.
    pub folder: String,
    pub contracts: Vec<Contract>,
    pub unreadable: Vec<Unreadable>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contract {
    pub file: String,
    pub title: String,
    pub summary: String,
    pub capabilities: Vec<String>,
    pub entry_points: Vec<EntryPoint>,
    pub uses: Vec<String>,
    pub used_by: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EntryPoint {
    pub path: String,
    pub name: Option<String>,
    pub note: String,
    /// Why the entry point cannot be found, if it cannot.
    pub missing: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unreadable {
    pub file: String,
    pub problem: String,
}

impl EntryPoint {
    pub fn written(&self) -> String {
        self.name.as_ref().map_or(self.path.clone(), |name| format!("{}#{name}", self.path))
    }

    fn look_up(&self, checkout: &Path) -> Result<(), String> {
        let is_inside =
            Path::new(&self.path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        let file = checkout.join(&self.path);
        if self.path.is_empty() || !is_inside {
            return Err("that is no path inside the repository".into());
        }
        let found = file.metadata().map_err(|_| "there is no such file")?;
        let Some(name) = self.name.as_ref().filter(|_| found.len() <= SOURCE_BYTES) else { return Ok(()) };
        let text = if found.is_file() { fs::read(file).map_err(|error| error.to_string())? } else { Vec::new() };
        let (text, is_between) =
            (String::from_utf8_lossy(&text), |letter: char| !letter.is_alphanumeric() && letter != '_');
        // Each word of the name is searched for separately, because `Type::method` is not declared in one piece.
        match name
            .split(is_between)
            .filter(|word| !word.is_empty())
            .find(|word| !text.split(is_between).any(|other| other == *word))
        {
            Some(word) => Err(format!("the file has no {word}")),
            None => Ok(()),
        }
    }
}

impl Map {
    pub fn of(checkout: &Path, folder: &str) -> Self {
        let mut map = Self { folder: folder.to_owned(), ..Self::default() };
        let mut files = documents(&checkout.join(folder));
        if files.len() > CONTRACTS {
            map.unreadable.push(Unreadable {
                file: folder.into(),
                problem: format!("it has over {CONTRACTS} contracts; the rest are left out"),
            });
            files.truncate(CONTRACTS);
        }
        for path in files {
            let file = path.strip_prefix(checkout).unwrap_or(&path).display().to_string();
            match text_of(&path).map_err(|error| error.to_string()).and_then(|text| contract::read(file.clone(), &text))
            {
                Ok(contract) => map.contracts.push(contract),
                Err(problem) => map.unreadable.push(Unreadable { file, problem }),
            }
        }
        let all = map.contracts.clone();
        for contract in &mut map.contracts {
            contract.entry_points.iter_mut().for_each(|entry| entry.missing = entry.look_up(checkout).err());
            let users =
                all.iter().filter(|other| other.uses.iter().any(|title| title.eq_ignore_ascii_case(&contract.title)));
            contract.used_by = users.map(|other| other.title.clone()).collect();
        }
        map
    }

    /// A line for each contract that cannot be read, and for each entry point that no longer exists.
    pub fn flags(&self) -> Vec<String> {
        let unreadable = self.unreadable.iter().map(|Unreadable { file, problem }| format!("{file}: {problem}"));
        let missing = self.contracts.iter().flat_map(|contract| {
            let line = |entry: &EntryPoint| {
                Some(format!("{}: {}: {}", contract.file, entry.written(), entry.missing.as_ref()?))
            };
            contract.entry_points.iter().filter_map(line)
        });
        unreadable.chain(missing).collect()
    }
}

/// The Markdown files below `folder`, except READMEs, which describe the folder. Links to folders are not followed.
fn documents(folder: &Path) -> Vec<PathBuf> {
    let mut entries = children(folder).unwrap_or_default();
    entries.sort();
    let found = |path: PathBuf| match path.file_name().map(|name| name.to_string_lossy().to_lowercase()) {
        _ if path.is_dir() && !path.is_symlink() => documents(&path),
        Some(name) if (name.ends_with(".md") || name.ends_with(".markdown")) && name != "readme.md" => vec![path],
        _ => Vec::new(),
    };
    entries.into_iter().flat_map(found).collect()
}

fn text_of(path: &Path) -> io::Result<String> {
    let found = path.metadata()?;
    if !found.is_file() || found.len() > CONTRACT_BYTES {
        return Err(io::Error::other(format!("it is not a file of at most {CONTRACT_BYTES} bytes")));
    }
    fs::read_to_string(path)
}
