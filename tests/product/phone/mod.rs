//! Notifications and taps through a real ntfy server, and the commands that set it up.

mod answering;
mod server;
mod setting_up;
