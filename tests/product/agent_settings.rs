//! The owner's own settings of the agent programs.
