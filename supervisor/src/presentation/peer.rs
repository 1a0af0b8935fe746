//! Peers, and whether each can be reached.

use nightcrew_core::api::view::PeerView;

use super::text::table;

pub fn rows(peers: &[PeerView]) -> String {
    table(peers.iter().map(|peer| match peer.access.zip(peer.free) {
        Some((access, free)) => [
            peer.name.clone(),
            format!("reachable, with {access} access"),
            format!("room for {free}; providers: {}", peer.providers.join(", ")),
        ],
        None => [
            peer.name.clone(),
            "unreachable".into(),
            peer.error.as_deref().map_or("being dialled".into(), |error| error.replace('\n', " ")),
        ],
    }))
}
