//! Which files a task's `edit` and `read` entries stand for: a file, all in a folder, or those that match a glob.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

pub struct Paths {
    names: Vec<String>,
    globs: GlobSet,
}

/// As git names it: from the top of the repository, with no `.` and no empty part.
pub fn tidy(path: &str) -> String {
    path.trim().split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/")
}

impl Paths {
    /// An entry always stands for the path that it spells, so `app/[id].ts` needs no escape.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_a_file_a_folder_or_a_glob() {
        let paths = Paths::new(&["./src/csv/", "app/[id].ts", "docs/*.md", "**/*.snap"].map(str::to_owned));
        let held = ["src/csv/a/b.rs", "app/[id].ts", "docs/a.md", "a/b.snap"];
        let others = ["src/csv.rs", "src/csvx/a", "docs/deep/a.md", "app/id.ts"];
        assert!(held.iter().all(|path| paths.holds(path)) && !others.iter().any(|path| paths.holds(path)));
        assert!(Paths::new(&[".".into()]).holds("any/file") && !Paths::new(&[]).holds("any"));
    }
}
