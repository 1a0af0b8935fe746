//! Named points at which a test can make the daemon fail. Without the `faults` feature they compile to nothing.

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
