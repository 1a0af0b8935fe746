//! A store that is damaged or gone, its backups, and `store restore`.

mod backups;
mod catching_up;
mod detection;

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::lab::{Lab, list, text, until};

fn store(lab: &Lab) -> PathBuf {
    lab.home.join("store.redb")
}

/// Writes over the file in place, as a faulty disk or program would.
fn rewrite(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

/// The paths of the backups, newest first.
fn backups(lab: &Lab) -> Vec<PathBuf> {
    list(&lab.ask(None, &["store", "check"], "").1["backups"]).iter().map(|one| text(&one["path"]).into()).collect()
}

fn await_current_backup(lab: &Lab) {
    until("the newest backup is up to date", || {
        let view = lab.ask(None, &["store", "check"], "").1;
        (view["backups"][0]["events"] == view["events"]).then_some(())
    });
}

/// A backup that a test keeps, so that it decides what the store later loses.
struct Kept(PathBuf);

impl Kept {
    fn now(lab: &Lab) -> Self {
        await_current_backup(lab);
        lab.ok(&["daemon", "stop"]);
        let newest = backups(lab).remove(0);
        let kept = lab.write(Path::new("kept").join(newest.file_name().unwrap()), fs::read(&newest).unwrap());
        lab.ok(&["daemon", "start"]);
        Self(kept)
    }

    /// Stops the daemon, empties the store, and leaves this as its only backup.
    fn lose_the_rest(&self, lab: &Lab) {
        lab.ok(&["daemon", "stop"]);
        backups(lab).iter().for_each(|path| fs::remove_file(path).unwrap());
        fs::copy(&self.0, lab.home.join("backups").join(self.0.file_name().unwrap())).unwrap();
        fs::write(store(lab), "").unwrap();
    }

    fn restore(&self, lab: &Lab) -> Value {
        self.lose_the_rest(lab);
        lab.ok(&["store", "restore"])
    }
}

/// The subjects of the landings on main, oldest first.
fn merges(lab: &Lab) -> Vec<String> {
    lab.git(&["log", "--merges", "--reverse", "--format=%s"]).lines().map(str::to_owned).collect()
}
