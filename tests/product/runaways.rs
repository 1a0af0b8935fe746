//! Oversight of work that goes wrong slowly.
