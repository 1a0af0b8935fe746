//! Builds trees and commits that have some files from one commit and the rest from another. No ref points at them.

use std::path::Path;

use super::{Git, Result, path_boundary::undo};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedFile {
    pub path: String,
    pub existed: bool,
    pub exists: bool,
}

impl Git {
    /// Submodules are left out.
    pub async fn changed_files(&self, from: &str, to: &str) -> Result<Vec<ChangedFile>> {
        let changes = self.changes(from, to).await?.into_iter();
        let files = changes.map(|change| ChangedFile {
            path: change.path,
            existed: change.old.is_some(),
            exists: change.new.is_some(),
        });
        Ok(files.filter(|file| file.existed || file.exists).collect())
    }

    pub async fn tree_of(&self, commit: &str) -> Result<String> {
        self.run(&["rev-parse", &format!("{commit}^{{tree}}")]).await
    }

    /// The tree of `commit`, except that the `taken` paths are as in `other`, and `written` has paths with new texts.
    pub(crate) async fn mixed_tree(
        &self,
        commit: &str,
        other: &str,
        taken: &[&String],
        written: &[(&String, String)],
    ) -> Result<String> {
        if taken.is_empty() && written.is_empty() {
            return self.tree_of(commit).await;
        }
        let mut entries =
            undo(self.changes(other, commit).await?.iter().filter(|change| taken.contains(&&change.path)));
        for (path, text) in written {
            let blob = self.fed(text.as_bytes()).run(&["hash-object", "-w", "--stdin"]).await?;
            entries.extend(format!("100644 {blob}\t{path}\0").bytes());
        }
        let folder = tempfile::tempdir()?;
        let git = Self { index: Some(folder.path().join("index")), ..self.clone() };
        git.run(&["read-tree", commit]).await?;
        git.fed(&entries).run(&["update-index", "-z", "--index-info"]).await?;
        git.run(&["write-tree"]).await
    }

    pub async fn commit_of(&self, tree: &str, parent: &str) -> Result<String> {
        self.run(&["commit-tree", "--no-gpg-sign", tree, "-p", parent, "-m", "Files for a check"]).await
    }

    /// A commit of the checkout's files as they are now, committed or not.
    pub async fn commit_of_files(&self, checkout: &Path) -> Result<String> {
        let git = self.inside(checkout).await?;
        git.commit_of(&git.snapshot().await?.tree, "HEAD").await
    }

    /// The patch from one commit to another, for the files that match the pathspecs.
    pub async fn patch(&self, from: &str, to: &str, context_lines: usize, pathspecs: &[String]) -> Result<String> {
        let context = format!("--unified={context_lines}");
        let words =
            ["diff", "--no-color", "--no-ext-diff", "--src-prefix=a/", "--dst-prefix=b/", &context, from, to, "--"];
        self.run(&words.into_iter().chain(pathspecs.iter().map(String::as_str)).collect::<Vec<_>>()).await
    }
}
