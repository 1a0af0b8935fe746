//! A store that is damaged or gone, its backups, and `store restore`.
