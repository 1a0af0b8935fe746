//! Reads the files that go into a Worker's brief: its skills, and for a Worker without tools its task's files.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use nightcrew_core::{
    limits,
    paths::{Boundary, Paths},
    state::{Attachment, Skill, TeamConfig},
};
use nightcrew_workers::git::{Git, GitError, Result};

use crate::blocking::off_thread;

/// Reads the named skills. Each is looked for in `folder`, and then in the owner's checkout.
pub async fn skills(config: &TeamConfig, folder: &Path, names: &[String]) -> Result<Vec<Skill>> {
    let (folder, repository, names) = (folder.to_owned(), config.place.repository.clone(), names.to_vec());
    let boundary = crate::checkouts::boundary_of(config, &config.settings.sandbox);
    let read = move |name: &String| {
        let file = Some(folder.join(name)).filter(|file| file.exists()).unwrap_or_else(|| repository.join(name));
        let file = boundary.as_ref().map_or(Ok(file.clone()), |boundary| boundary.readable(&file));
        let text = file
            .and_then(|file| read_skill(&file))
            .map_err(|error| GitError(format!("the skill {name} cannot be read: {error}")))?;
        Ok(Skill { path: name.clone(), text })
    };
    off_thread(move || names.iter().map(read).collect()).await
}

fn read_skill(path: &Path) -> io::Result<String> {
    // Opening a pipe or a terminal could block for ever.
    let found = path.metadata()?;
    if !found.is_file() || found.len() > limits::TEXT as u64 {
        return Err(io::Error::other(format!("it is not a file of at most {} bytes", limits::TEXT)));
    }
    let mut text = String::new();
    File::open(path)?.read_to_string(&mut text)?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// The files of `branch` that a Worker without tools may edit or read. If any of them cannot be attached, this fails,
/// so that no Worker gets only a part.
pub async fn attachments(
    git: &Git,
    branch: &str,
    (edit, read): (&[String], &[String]),
    skills: &[Skill],
) -> Result<Vec<Attachment>> {
    let (editable, read_only, mut files) = (Paths::new(edit), Paths::new(read), git.files_on(branch).await?);
    files.retain(|file| editable.holds(&file.path) || read_only.holds(&file.path));
    for entry in read {
        let paths = Paths::new(std::slice::from_ref(entry));
        if !files.iter().any(|file| paths.holds(&file.path)) {
            return Err(GitError(format!("{entry} is to be read, but the branch {branch} has no such file")));
        }
    }
    let bytes =
        files.iter().filter_map(|file| file.bytes).chain(skills.iter().map(|skill| skill.text.len())).sum::<usize>();
    if let Some(largest) = files.iter().max_by_key(|file| file.bytes).filter(|_| bytes > limits::CONTEXT) {
        return Err(GitError(format!(
            "its files and skills have {bytes} bytes, and the limit is {}; the largest is {}",
            limits::CONTEXT,
            largest.path
        )));
    }
    let (mut attached, boundary) = (Vec::new(), Boundary::new(edit, read));
    for file in files {
        let unsupported = |what: &str| GitError(format!("{} is {what}, and only text can be attached", file.path));
        file.bytes.ok_or_else(|| unsupported("a link or a submodule"))?;
        let text = String::from_utf8(git.content(&file.object).await?).ok().filter(|text| !text.contains('\0'));
        let text = text.ok_or_else(|| unsupported("not UTF-8 text"))?;
        attached.push(Attachment { is_editable: boundary.allows(&file.path), path: file.path, text });
    }
    Ok(attached)
}
