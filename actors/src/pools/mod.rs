//! Kubernetes pools: makes the pods that the Teams want, links to them, and deletes them.
//!
//! Everything goes through the owner's `kubectl`, with its configuration and its ways to log in. Nothing about a pod is
//! stored: its name follows from its seat, and its label says whose it is.

mod keeper;
mod kubectl;
mod manifest;
mod pod_status;
mod trial;

pub use self::{
    keeper::{Keepers, delete_all_pods},
    trial::{pin_cluster, try_pool},
};
