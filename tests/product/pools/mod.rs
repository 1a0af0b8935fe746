//! Workers in pods of a real Kubernetes. `.ci/pools` starts it and runs these, each in a namespace of its own.

mod adding;
mod cluster;
mod losing;
mod real_agent;
mod storm;
mod waiting;
