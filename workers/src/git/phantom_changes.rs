//! A **phantom change** is a file that git calls modified although it is exactly as it was checked out. That happens when
//! it was committed in a form that `.gitattributes` would convert: with CRLF, say, or without its filter.

use std::{
    fs::{self, File},
    time::{Duration, SystemTime},
};

use super::{Git, Result, nul_terminated};

/// Git compares file times in whole seconds.
const TICK: Duration = Duration::from_millis(1100);
/// Leaves out the files that no attribute converts. Git would otherwise read again all that it has just written.
const CONVERTED: &str = ":(exclude,attr:!text !eol !crlf !filter !ident !working-tree-encoding)";

impl Git {
    /// Those of the `modified` files whose change is a phantom.
    pub(super) async fn phantoms_among(&self, modified: &[&str]) -> Result<Vec<String>> {
        if modified.is_empty() {
            return Ok(Vec::new());
        }
        let raw = self.entries(&["diff-files", "-z", "--raw", "--no-abbrev", "--diff-filter=M"]).await?;
        let mut suspects = Vec::new();
        for change in raw.chunks_exact(2) {
            let (fields, file): (Vec<&str>, _) = (change[0][1..].split(' ').collect(), change[1].as_str());
            let can_be_listed =
                !file.contains(['\n', '\r']) && !file.starts_with('"') && self.folder.join(file).is_file();
            if fields[0] == fields[1] && fields[0].starts_with("100") && can_be_listed && modified.contains(&file) {
                suspects.push((file, fields[2]));
            }
        }
        let names: String = suspects.iter().flat_map(|(file, _)| [file, "\n"]).collect();
        let present = self.fed(names.as_bytes()).run(&["hash-object", "--no-filters", "--stdin-paths"]).await?;
        let mut phantoms = Vec::new();
        for ((file, blob), present) in suspects.into_iter().zip(present.lines()) {
            if blob == present || self.is_as_converted(file, blob).await? {
                phantoms.push(file.to_owned());
            }
        }
        Ok(phantoms)
    }

    /// A file that was committed with mixed line endings is changed by the checkout itself, if that writes CRLF.
    async fn is_as_converted(&self, file: &str, blob: &str) -> Result<bool> {
        let path = self.folder.join(file);
        if fs::metadata(&path)?.len() > 1 << 20 {
            return Ok(false);
        }
        let bytes = fs::read(path)?;
        Ok(bytes.windows(2).any(|pair| pair == b"\r\n") && self.as_checked_out(file.as_ref(), blob).await? == bytes)
    }

    /// The bytes that a checkout writes for the blob at that path.
    pub(super) async fn as_checked_out(&self, file: &std::path::Path, blob: &str) -> Result<Vec<u8>> {
        self.bytes(&["cat-file", "--filters", &format!("--path={}", file.display()), blob]).await
    }

    pub(super) async fn phantom_changes(&self) -> Result<Vec<String>> {
        let words = ["diff", "-z", "--name-only", "--diff-filter=M", "--ignore-submodules", "--", CONVERTED];
        let modified = self.entries(&words).await?;
        self.phantoms_among(&modified.iter().map(String::as_str).collect::<Vec<_>>()).await
    }

    /// Makes git see the chosen phantoms as unchanged, so that a merge may replace them and `git add -A` skips them.
    /// Git does not read a file that is as it wrote it, provided that the index is newer.
    pub(super) async fn hide_phantom_changes(&self, is_chosen: impl Fn(&String) -> bool) -> Result<()> {
        let phantoms: Vec<String> = self.phantom_changes().await?.into_iter().filter(is_chosen).collect();
        if !phantoms.is_empty() {
            self.fed(&nul_terminated(phantoms)).run(&["checkout-index", "--force", "--index", "-z", "--stdin"]).await?;
            tokio::time::sleep(TICK).await;
            let index = self.run(&["rev-parse", "--path-format=absolute", "--git-path", "index"]).await?;
            File::options().write(true).open(index)?.set_modified(SystemTime::now())?;
        }
        Ok(())
    }
}
