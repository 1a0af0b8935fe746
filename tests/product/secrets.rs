//! Secrets and control characters in text that leaves the machine.
