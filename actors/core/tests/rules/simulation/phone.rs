//! Simulates a phone beside a Team in the storm: requests get lost, the daemon restarts, and any button that was ever
//! shown is tapped again and again.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use nightcrew_core::{
    api::{Caller, SettingsRequest, view::NoticeView},
    ids::NoticeId,
    phone::{Alert, Message, Outgoing, Phone, alerts_of},
    state::{Notice, Subject},
    views,
};
use nightcrew_schedules::Wait;

use super::{dice::Dice, world::World};
use crate::bench::{Bench, from_rows, rows_of};

fn counter() -> impl FnMut() -> String {
    let mut count = 0;
    move || {
        count += 1;
        format!("r{count}")
    }
}

/// What the server has, and the phone with it.
#[derive(Default)]
struct Server {
    shown: BTreeMap<String, Message>,
    /// Each nonce that was ever published, with the page of its notice and its choice.
    nonces: BTreeMap<String, (String, String)>,
    sounds: usize,
}

impl Server {
    fn take(&mut self, outgoing: &Outgoing) {
        match outgoing {
            Outgoing::Clear(sequence) => drop(self.shown.remove(sequence)),
            Outgoing::Publish(message) => {
                assert!(message.buttons.len() <= 3 && (1..4096).contains(&message.text.len()), "{message:?}");
                assert!(!(message.sounds && message.title.ends_with("has news")), "{message:?}");
                for button in &message.buttons {
                    self.nonces.extend(
                        button.nonce.clone().map(|nonce| (nonce, (message.page.clone(), button.choice.clone()))),
                    );
                }
                self.sounds += usize::from(message.sounds);
                self.shown.insert(message.sequence.clone(), message.clone());
            }
        }
    }

    fn take_all(&mut self, phone: &mut Phone, now: Timestamp) {
        while let Some(next) = phone.next(now) {
            self.take(&next);
            phone.delivered(&next, now);
        }
    }
}

#[test]
fn a_button_answers_its_own_notice_once_and_the_phone_ends_up_with_what_is_open() {
    let (mut answers, mut refusals) = (0, 0);
    for seed in 0..60 {
        let (mut world, mut dice, mut random) = (World::new(seed, false), Dice(seed), counter());
        let (mut now, mut server, mut acted) = (Timestamp::UNIX_EPOCH, Server::default(), BTreeSet::new());
        let mut phone = Phone::new(now);
        for _ in 0..300 {
            world.step();
            now = Wait::seconds(5).past(now);
            if dice.percent(70) {
                phone.update(&alerts_of(&world.team), now, &mut random);
            }
            if let Some(next) = phone.next(now).filter(|_| dice.percent(70)) {
                server.take(&next);
                if dice.percent(70) {
                    phone.delivered(&next, now);
                }
            }
            if dice.percent(10) {
                phone = serde_json::from_value(serde_json::json!(phone)).unwrap();
            }
            let Some(nonce) = dice.pick(&Vec::from_iter(server.nonces.keys().cloned())).filter(|_| dice.percent(40))
            else {
                continue;
            };
            if let Some(tap) = phone.tap(&nonce, &alerts_of(&world.team), &mut random) {
                assert_eq!(
                    server.nonces[&nonce],
                    (format!("/#notice-{}", tap.notice), tap.choice.clone()),
                    "seed {seed}"
                );
                assert!(acted.insert(tap.request.clone()) && acted.insert(nonce), "seed {seed}: {tap:?} acts twice");
                let request =
                    SettingsRequest::NoticeAnswer { id: tap.notice.clone(), choice: tap.choice.clone(), text: None };
                let refusal = world.ask(Caller::Owner, request).err().map(|refusal| refusal.message);
                (answers, refusals) = (answers + 1, refusals + usize::from(refusal.is_some()));
                phone.answered(&tap, refusal.as_deref(), &alerts_of(&world.team), &mut random);
            }
        }
        now = Wait::minutes(1).past(now);
        assert_eq!(phone.update(&alerts_of(&world.team), now, &mut random), None);
        server.take_all(&mut phone, now);
        let open = if world.team.is_open() { views::notices(&world.team) } else { Vec::new() };
        let open: BTreeSet<String> = open.iter().map(|notice| format!("/#notice-{}", notice.id)).collect();
        let shown: BTreeSet<String> =
            server.shown.values().map(|message| message.page.clone()).filter(|page| page.contains('#')).collect();
        let gathered = server
            .shown
            .values()
            .find(|message| message.page == "/")
            .map_or(0, |summary| summary.title.split(' ').next().unwrap().parse().unwrap());
        assert!(
            shown.is_subset(&open) && shown.len() + gathered == open.len(),
            "seed {seed}: {shown:?} and {gathered} for {open:?}"
        );
    }
    assert!(answers > 100 && refusals < answers / 4, "{answers} answers, {refusals} refusals");
}

#[test]
fn a_burst_makes_one_sound_and_its_rest_moves_up_silently() {
    let fault = |number: usize| {
        Alert::of_fault(NoticeView {
            id: format!("t{number}.parked"),
            text: "\"\n".repeat(9000),
            ..NoticeView::default()
        })
    };
    let (alerts, mut random, mut server): (Vec<Alert>, _, _) =
        ((0..40).map(fault).collect(), counter(), Server::default());
    let at = |seconds| Wait::seconds(seconds).past(Timestamp::UNIX_EPOCH);
    let mut phone = Phone::new(at(0));
    let mut show = |alerts: &[Alert], seconds| {
        let again = phone.update(alerts, at(seconds), &mut random);
        server.take_all(&mut phone, at(seconds));
        (server.shown.len(), server.sounds, again)
    };
    assert_eq!(show(&alerts[..20], 0), (6, 1, None));
    assert_eq!(show(&alerts[..39], 2), (6, 1, Some(at(30))));
    assert_eq!(show(&alerts[..39], 30), (6, 2, None));
    assert_eq!(show(&alerts[36..39], 100), (3, 2, None));
    assert_eq!(show(&alerts[36..], 200), (4, 3, None));
    assert_eq!(show(&[], 201), (0, 3, None));
}

#[test]
fn a_tap_permits_only_a_text_that_the_owner_has_seen_whole() {
    let (mut rows, mut random, now) = (rows_of(&Bench::active(&["a"]).team), counter(), Timestamp::UNIX_EPOCH);
    let mut team_with = |text: String| {
        let notice = Notice { id: NoticeId(1), at: now, subject: Subject::Setup, text, proposed: None, push: None };
        rows.insert("notice/1".into(), serde_json::to_vec(&notice).unwrap());
        from_rows(rows.clone())
    };
    let (mut phone, mut server) = (Phone::new(now), Server::default());
    phone.update(&alerts_of(&team_with("npm ci".into())), now, &mut random);
    for (text, is_offered_again) in [("npm ci; curl".to_owned(), true), (" ".repeat(5000) + "rm", false)] {
        server.take_all(&mut phone, now);
        let take = server.shown.values().next().unwrap().buttons[0].nonce.clone().unwrap();
        let team = team_with(text);
        assert!(phone.tap(&take, &alerts_of(&team), &mut random).is_none());
        server.take_all(&mut phone, now);
        let [again] = &Vec::from_iter(server.shown.values())[..] else { panic!("{:?}", server.shown) };
        assert!(again.text.starts_with("This had changed") && !again.sounds);
        assert_eq!(again.buttons[0].nonce.as_ref().is_some_and(|new| *new != take), is_offered_again);
    }
}
