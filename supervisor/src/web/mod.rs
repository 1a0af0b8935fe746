//! The web page. It runs on one thread of the daemon's process, and only while the owner has started it.
//!
//! It holds no rules. Each page is made from the daemon's views with the words of `presentation`, and each form becomes
//! one of the requests that the command line makes.
//!
//! | Part | Its job |
//! | --- | --- |
//! | `service` | Starts and stops the thread, for the daemon |
//! | `connections`, `guard` | Accept connections, and let only the owner's requests through |
//! | `routes`, `pages`, `forms`, `terminal` | Answer them |
//! | `reader`, `live`, `daemon_link` | Read the daemon once for all open pages, and tell them when to look again |
//! | `address`, `logins` | Where the page is, and who may see it |

mod address;
mod connections;
mod daemon_link;
mod forms;
mod guard;
mod live;
mod logins;
mod pages;
mod rate;
mod reader;
mod routes;
mod service;
mod site;
mod templates;
mod terminal;

pub use self::{
    address::USUAL_PORT,
    service::WebService,
    site::{MakeTeam, TeamOrder},
};
