//! Pull requests and intakes, against a real Gitea and against a stand-in for GitHub.

mod description;
mod faults;
mod following;
mod gitea;
mod github;
mod intakes;
mod relay;
mod site;
mod whole_way;

/// Makes a test of each flow for each forge. Gitea's need what `.ci/forges` installs.
macro_rules! on_both_forges {
    ($($flow:ident),*) => {
        mod on_github {
            $(#[test] fn $flow() { drop(super::$flow(crate::forge::site::Kind::Github)); })*
        }
        mod on_gitea {
            $(#[test] #[ignore = "needs Gitea; run .ci/isolated"] fn $flow() { drop(super::$flow(crate::forge::site::Kind::Gitea)); })*
        }
    };
}
use on_both_forges;
