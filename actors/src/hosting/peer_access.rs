//! What a peer may ask for with read-only access, and what takes full access.

use nightcrew_core::{
    api::{Code, Refusal},
    state::PeerAccess,
};

use crate::peers::protocol::PeerRequest;

pub(super) fn only_reads(request: &PeerRequest) -> bool {
    matches!(request, PeerRequest::Offer | PeerRequest::Status)
}

pub(super) fn require_full_access(access: PeerAccess) -> Result<(), Refusal> {
    if access == PeerAccess::Full {
        return Ok(());
    }
    let hint = "Its owner grants more in the line that runs `nightcrew peer serve --access full`.";
    Err(Code::ReadOnlyPeer.because("This link is read-only.", hint))
}
