//! Matches paths against a task's `edit` and `read` entries. An entry is a file, a folder or a glob.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

pub struct Paths {
    names: Vec<String>,
    globs: GlobSet,
}

/// Normalizes a path to git's form: relative to the repository's root, with no `.` and no empty part.
pub fn tidy(path: &str) -> String {
    path.trim().split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/")
}

impl Paths {
    /// An entry always matches its literal path too, so `app/[id].ts` needs no escaping.
    pub fn new(entries: &[String]) -> Self {
        let (names, mut globs): (Vec<String>, _) =
            (entries.iter().map(|entry| tidy(entry)).collect(), GlobSetBuilder::new());
        for glob in names.iter().filter_map(|name| GlobBuilder::new(name).literal_separator(true).build().ok()) {
            globs.add(glob);
        }
        Self { names, globs: globs.build().unwrap_or_default() }
    }

    pub fn holds(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders.chain(["", path]).any(|part| self.names.iter().any(|name| name == part)) || self.globs.is_match(path)
    }
}

/// nightcrew's own files, which no task may change.
const OWN_FILES: [&str; 2] = ["nightcrew.toml", ".worktreeinclude"];

/// Whether no task may change the path. Ignores letter case, since the file system may do so too.
pub fn is_protected(path: &str) -> bool {
    OWN_FILES.iter().any(|own| own.eq_ignore_ascii_case(path))
        || path.split('/').any(|part| part.eq_ignore_ascii_case(".git"))
}

/// Whether an entry is blank, or could name something outside the repository.
pub fn leaves_the_repository(entry: &str) -> bool {
    let entry = entry.trim();
    entry.is_empty()
        || entry.starts_with('/')
        || entry.starts_with("~/")
        || entry.split(['/', '{', ',', '}']).any(|part| part == "..")
}

/// What a task may change. With no `edit`, that is all but its `read` and the protected paths.
pub struct Boundary {
    edit: Vec<(String, Paths)>,
    read: Vec<(String, Paths)>,
}

impl Boundary {
    pub fn new(edit: &[String], read: &[String]) -> Self {
        let each = |entries: &[String]| {
            entries.iter().map(|entry| (tidy(entry), Paths::new(std::slice::from_ref(entry)))).collect()
        };
        Self { edit: each(edit), read: each(read) }
    }

    /// `read` wins over `edit`, except for an `edit` entry that lies inside a folder which is to be read.
    pub fn allows(&self, path: &str) -> bool {
        let edits: Vec<&String> =
            self.edit.iter().filter(|(_, paths)| paths.holds(path)).map(|(entry, _)| entry).collect();
        let is_excepted = |folder: &String| {
            edits.iter().any(|edit| *edit != folder && (folder.is_empty() || edit.starts_with(&format!("{folder}/"))))
        };
        !is_protected(path)
            && (self.edit.is_empty() || !edits.is_empty())
            && self.read.iter().all(|(entry, paths)| !paths.holds(path) || is_excepted(entry))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_boundary_lets_a_file_be_edited_inside_a_folder_that_is_read_and_never_opens_a_protected_path() {
        let boundary = |edit: &[&str], read: &[&str]| {
            let owned = |entries: &[&str]| entries.iter().map(|entry| (*entry).to_owned()).collect::<Vec<_>>();
            let boundary = Boundary::new(&owned(edit), &owned(read));
            ["src/a.rs", "src/b.rs", "src/a.snap", "README", "Nightcrew.toml", "x/.git/config"]
                .map(|path| u8::from(boundary.allows(path)))
        };
        assert_eq!(boundary(&[], &[]), [1, 1, 1, 1, 0, 0]);
        assert_eq!(boundary(&["."], &["src"]), [0, 0, 0, 1, 0, 0]);
        assert_eq!(boundary(&["src/a.rs"], &["src/"]), [1, 0, 0, 0, 0, 0]);
        assert_eq!(boundary(&["src"], &["**/*.snap", "src/b.rs", "."]), [1, 0, 0, 0, 0, 0]);
    }

    #[test]
    fn an_entry_is_a_file_a_folder_or_a_glob() {
        let paths = Paths::new(&["./src/csv/", "app/[id].ts", "docs/*.md", "**/*.snap"].map(str::to_owned));
        let held = ["src/csv/a/b.rs", "app/[id].ts", "docs/a.md", "a/b.snap"];
        let others = ["src/csv.rs", "src/csvx/a", "docs/deep/a.md", "app/id.ts"];
        assert!(held.iter().all(|path| paths.holds(path)) && !others.iter().any(|path| paths.holds(path)));
        assert!(Paths::new(&[".".into()]).holds("any/file") && !Paths::new(&[]).holds("any"));
    }
}
