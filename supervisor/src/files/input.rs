//! Reads a file or stdin as UTF-8 text of limited size.

use std::{
    fs::File,
    io::{self, Read},
};

use nightcrew_core::{api::Code, limits};

use crate::error::Result;

/// The argument that means stdin, wherever a text or a file is asked for.
const STDIN: &str = "-";

/// The argument itself, or the text on stdin if the argument is `-`.
pub fn text(argument: String) -> Result<String> {
    if argument == STDIN { read("stdin", Ok(io::stdin()), limits::TEXT) } else { Ok(argument) }
}

/// Returns the name to use in messages, and the text.
pub fn read_file(path: &std::path::Path) -> Result<(String, String)> {
    if path.as_os_str() == STDIN {
        return Ok(("stdin".into(), read("stdin", Ok(io::stdin()), limits::FILE)?));
    }
    let name = path.display().to_string();
    read(&name, File::open(path), limits::FILE).map(|text| (name, text))
}

/// Stops reading at the limit, so that an endless source is refused at once.
fn read(name: &str, source: io::Result<impl Read>, limit: usize) -> Result<String> {
    let mut bytes = Vec::new();
    source
        .and_then(|source| source.take(limit as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Code::BadFile.because(format!("{name} cannot be read: {error}."), "Check the path."))?;
    if bytes.len() > limit {
        return Err(Code::TooLarge.because(
            format!("{name} is over the limit of {limit} bytes."),
            "Put the long part in a file of its own and name its path.",
        ));
    }
    String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|byte| *byte == b'\n').count();
        Code::BadFile.because(format!("{name}:{line}: this is not UTF-8 text."), "Save it as UTF-8.")
    })
}
