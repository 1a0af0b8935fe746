//! Reads what macOS keeps of a process's start: a count, the program's path, padding, the arguments and the variables.

/// Returns the arguments and the variables.
pub(super) fn split(bytes: &[u8]) -> (Vec<String>, Vec<String>) {
    let Some((count, rest)) = bytes.split_first_chunk() else { return Default::default() };
    let text = String::from_utf8_lossy(rest);
    let mut words = text.split('\0').skip(1).skip_while(|word| word.is_empty()).map(str::to_owned);
    let arguments = words.by_ref().take(u32::from_ne_bytes(*count) as usize).collect();
    // The system's own entries follow after an empty one.
    (arguments, words.take_while(|word| !word.is_empty()).collect())
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn an_argument_keeps_its_spaces_and_may_be_empty() {
        let bytes = [&3_u32.to_ne_bytes()[..], b"/bin/x\0\0\0x\0state folder\0\0A=b c\0\0ptr_munge=\0"].concat();
        assert_eq!(split(&bytes), (vec!["x".into(), "state folder".into(), String::new()], vec!["A=b c".into()]));
        assert_eq!(split(b"\x01"), (Vec::new(), Vec::new()));
    }
}
