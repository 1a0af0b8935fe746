//! Named points at which a test can make the daemon fail. Without the `faults` feature they compile to nothing.

use nightcrew_workers::home::Home;

/// Acts on the file `faults/NAME` in the state folder, once: `panic` panics, and anything else kills the daemon.
#[cfg(feature = "faults")]
pub fn point(home: &Home, name: impl FnOnce() -> String) {
    let name = name();
    let path = home.path().join("faults").join(&name);
    let Ok(action) = std::fs::read_to_string(&path) else { return };
    std::fs::remove_file(path).expect("the test's own file can be removed");
    assert_ne!(action, "panic", "fault at {name}");
    nightcrew_workers::process::die();
}

#[cfg(not(feature = "faults"))]
pub fn point(_: &Home, _: impl FnOnce() -> String) {}
