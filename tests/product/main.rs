//! Tests of the built binary, with real git, real terminals and real processes.

mod authority;
mod claude_code;
mod cleanup;
mod closing;
mod crashes;
mod crons;
mod curator;
mod daemon;
mod fake_claude;
mod files;
mod gates;
mod lab;
mod landing;
mod lanes;
mod manual;
mod messages;
mod reboots;
mod review;
mod run;
mod shells;
mod store;
mod tabs;
