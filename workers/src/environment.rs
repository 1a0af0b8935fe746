//! The environment variables of a process.

pub type Environment = std::collections::BTreeMap<String, String>;
