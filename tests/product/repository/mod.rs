//! What agents do outside their own lanes: pushes, hooks and config, canonical, and other lanes.

mod canonical;
mod changes;
mod pushes;
