//! What must hold for the sandbox between one state and the next.

use nightcrew_core::state::{Activity, Author, Role, Team};

pub fn check(before: &Team, after: &Team) {
    let settings = Some(&after.config.settings.sandbox).filter(|settings| settings.enabled);
    for tab in after.tabs.current().values() {
        let Some(launch) = tab.live() else { continue };
        let earlier = before.tabs.current().get(&tab.id);
        let is_new = earlier.and_then(|tab| tab.launch.as_ref()).is_none_or(|earlier| earlier.nonce != launch.nonce);
        let begins_a_turn = launch.activity == Activity::Idle
            && tab.delivery.is_some()
            && earlier.is_some_and(|tab| tab.delivery.is_none());
        let is_the_owners = tab.shell.as_ref().is_some_and(|shell| shell.opener == Author::Owner);
        if is_new || begins_a_turn {
            let own = launch.sandbox.as_ref().map(|own| &own.settings);
            assert!(
                own == settings.filter(|_| !is_the_owners),
                "{} works under other sandbox settings than its Team's",
                tab.name
            );
        }
        let writes = launch.sandbox.as_ref().is_some_and(|own| own.works_in.is_some());
        assert!(!writes || !tab.is_manager() || tab.role == Role::Challenger, "the manager {} may write", tab.name);
    }
}
