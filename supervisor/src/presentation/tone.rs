//! What a label means to the reader, apart from how a screen or a page colours it.

#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Plain,
    /// Inactive, or of little interest.
    Faint,
    Good,
    Bad,
    /// The owner has to act.
    Urgent,
    /// Work is going on.
    Busy,
    /// Held up, with nothing wrong.
    Waiting,
}
