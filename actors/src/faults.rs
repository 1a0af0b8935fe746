//! Named points at which a test can make the daemon fail. Without the `faults` feature they compile to nothing.

use nightcrew_core::api::{Code, Refusal};
use nightcrew_workers::home::Home;

/// Fails as the file `faults/NAME` in the state folder says, if it exists: `kill` and `panic` act once, and `always
/// panic` each time.
#[cfg(feature = "faults")]
pub fn point(home: &Home, name: impl FnOnce() -> String) {
    let name = name();
    let path = home.path().join("faults").join(&name);
    let Ok(action) = std::fs::read_to_string(&path) else { return };
    if !action.starts_with("always") {
        std::fs::remove_file(path).expect("the test's own file can be removed");
    }
    assert_eq!(action, "kill", "fault at {name}");
    nightcrew_workers::process::die();
}

#[cfg(not(feature = "faults"))]
pub fn point(_: &Home, _: impl FnOnce() -> String) {}

/// Fails as a store without room does, while the file `faults/store` exists in the state folder.
pub fn store(home: &Home) -> Result<(), Refusal> {
    if cfg!(feature = "faults") && home.path().join("faults/store").exists() {
        return Err(Code::StoreFailed.because("The store failed, as the test asked.", "Delete `faults/store`."));
    }
    Ok(())
}
