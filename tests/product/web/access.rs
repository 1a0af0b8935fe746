//! Only the owner gets in, and the page lasts until it is stopped.

use std::{
    fs,
    net::{TcpListener, TcpStream},
};

use nix::sys::signal::Signal;

use super::visitor::{Visitor, link, next_event, own_port};
use crate::lab::{Lab, has, list, signal, text, until};

#[test]
fn a_link_works_once_and_expires_and_nothing_else_lets_anyone_in() {
    let lab = Lab::new();
    lab.lead(&["secret-task"]);
    let (stranger, path) = link(&lab);
    for page in ["/", "/team/crew", "/events", "/recap", "/screen/a", "/nowhere", "/login/", "/login/0123", "/assets"] {
        let reply = stranger.get(page);
        assert!(reply.status == 401 && !reply.body.contains("secret-task"), "{page}: {reply:?}");
    }
    assert_eq!(stranger.post(&[], &[("do", "pause"), ("team", "crew")]).status, 401);
    // A preview of the link does not spend it.
    assert_eq!(stranger.send(&format!("HEAD {path}"), &[], "").status, 401);

    for preview in [("user-agent", "Slackbot-LinkExpanding 1.0"), ("sec-purpose", "prefetch")] {
        assert_eq!(stranger.send(&format!("GET {path}"), &[preview], "").status, 401);
    }
    let login = stranger.get(&path);
    has(login.header("set-cookie").unwrap(), &["HttpOnly", "SameSite=Lax"]);
    assert_eq!((login.status, login.header("location")), (303, Some("/")));
    has(stranger.get(&path).words(), &["has been used, or has expired", "nightcrew web start"]);
    let cookie = login.header("set-cookie").unwrap().split(';').next().unwrap();
    let page = Visitor { cookie: format!("other=é; {cookie}"), ..stranger.clone() }.page("/team/crew");
    has(page.header("content-security-policy").unwrap(), &["default-src 'none'", "frame-ancestors 'none'"]);
    assert!(!page.head.contains("unsafe") && page.header("cache-control") == Some("no-store"));

    let short = lab.ok(&["web", "start", "--valid", "1ms"]);
    until("it has expired", || (jiff::Timestamp::now() > text(&short["expires_at"]).parse().unwrap()).then_some(()));
    assert_eq!(stranger.get(text(&short["url"]).strip_prefix(text(&short["address"])).unwrap()).status, 401);
    lab.refused("too_large", &["web", "start", "--valid", "2d"]);

    let (_, unused) = link(&lab);
    let kept = [
        lab.read("state folder/web.json"),
        lab.read("state folder/daemon.log"),
        lab.words(&["status", "--json"]),
        lab.words(&["web", "status", "--json"]),
    ]
    .concat();
    assert!(!kept.contains(cookie.split('=').nth(1).unwrap()) && !kept.contains(&unused["/login/".len()..]));
}

#[test]
fn no_agent_gate_or_shell_gets_a_link() {
    let lab = Lab::new();
    let tries = r#"env -u NIGHTCREW_TOKEN "$NIGHTCREW_HOME/bin/nightcrew" web start --json"#;
    lab.write("tries.sh", format!("{tries} >\"$LAB/$1.part\"; mv \"$LAB/$1.part\" \"$LAB/marks/$1\""));
    lab.script("a", "sh $LAB/tries.sh agent; nightcrew ntfy setup --server http://127.0.0.1:1 --json >$LAB/ntfy; commit a.txt; finish");
    lab.lead(&[&format!("a\ntest = 'NIGHTCREW_HOME=\"{}\" sh $LAB/tries.sh gate'", lab.home.display())]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.ok(&["shell", "open", "own", "--shell", "bash"]);
    lab.ok(&["shell", "run", "own", "sh $LAB/tries.sh shell"]);
    for (who, code) in [("agent", "not_owner"), ("gate", "not_owner"), ("shell", "not_owner")] {
        lab.await_mark(who);
        has(lab.read(format!("marks/{who}")), &[code]);
    }
    has(lab.read("ntfy"), &["not_owner"]);
    assert_eq!(lab.ok(&["web", "status"])["running"], false);
}

#[test]
fn another_host_or_origin_and_a_get_change_nothing() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let (owner, pause) = (Visitor::logged_in(&lab), "do=pause&team=crew");
    let other_port = format!("http://{}:1", owner.listen.split(':').next().unwrap());
    for header in [
        ("host", "rebound.example.org"),
        ("host", ""),
        ("origin", "https://example.org"),
        ("origin", "null"),
        ("origin", &other_port),
        ("origin", ""),
    ] {
        assert_eq!(owner.send("POST /do", &[header], pause).status, 403, "{header:?}");
    }
    assert_eq!(owner.send("GET /", &[("host", "rebound.example.org")], "").status, 403);
    assert_eq!(owner.send("GET /events", &[("origin", &other_port)], "").status, 403);
    assert_eq!(owner.get(&format!("/do?{pause}")).status, 405);
    assert_eq!(owner.get("/screen/..%2F..").status, 404);
    assert_eq!(lab.team()["plan"]["state"], "active");
    // Through an SSH tunnel the port is another.
    assert_eq!(owner.send("POST /do", &[("host", "localhost:9"), ("origin", "http://localhost:9")], pause).status, 200);
    assert_eq!(lab.team()["plan"]["state"], "paused");
}

#[test]
fn size_and_rate_are_limited_and_strangers_do_not_lock_the_owner_out() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let ((stranger, _), owner) = (link(&lab), Visitor::logged_in(&lab));
    let _silent: Vec<TcpStream> = (0..300).map(|_| TcpStream::connect(&owner.listen).unwrap()).collect();
    until("a stranger is limited", || (stranger.get("/login/guess").status == 429).then_some(()));
    Visitor::logged_in(&lab).page("/");
    let too_long = owner.post(&[], &[("do", "send"), ("text", &"x".repeat(1 << 20))]);
    assert_eq!(too_long.status, 413);
    assert_eq!(owner.send("GET /", &[("x-long", &"x".repeat(200_000))], "").status, 431);
    let limited = until("the owner's changes are limited", || {
        (0..100).map(|_| owner.post(&[], &[("do", "nothing")])).find(|reply| reply.status == 429)
    });
    assert!(limited.header("retry-after").is_some());
    owner.page("/");
}

#[test]
fn a_revoked_session_ends_with_its_streams() {
    let lab = Lab::new();
    let [first, second, third] = [(); 3].map(|()| Visitor::logged_in(&lab));
    let mut events = first.open("GET /events", &[], "");
    assert!(next_event(&mut events).is_some());
    assert_eq!(list(&lab.ok(&["web", "revoke", "1"])["sessions"]).len(), 2);
    while next_event(&mut events).is_some() {}
    lab.refused("unknown_login", &["web", "revoke", "1"]);
    second.submit("/more", "log-out", &[]);
    assert_eq!([&first, &second, &third].map(|visitor| visitor.get("/").status), [401, 401, 200]);
    let (_, unused) = link(&lab);
    lab.ok(&["web", "revoke"]);
    lab.ok(&["daemon", "restart"]);
    assert_eq!([third.get("/").status, third.get(&unused).status], [401, 401]);
}

#[test]
fn it_goes_on_across_restarts_until_it_is_stopped() {
    let lab = Lab::with(r#"notify = 'cat >>"$LAB/pushed"'"#);
    lab.lead(&["a"]);
    let owner = Visitor::logged_in(&lab);
    let killed = lab.daemon();
    signal(&killed, Signal::SIGKILL);
    until("a new daemon", || Some(lab.daemon()).filter(|pid| !pid.is_null() && *pid != killed));
    owner.page("/team/crew");

    lab.reboot();
    let squatter = TcpListener::bind(&owner.listen).unwrap();
    has(lab.notice_text("The web page is not served"), &[&owner.listen]);
    for command in ["status", "why", "recap"] {
        has(lab.words(&[command]), &["The web page is not served"]);
    }
    until("it is pushed", || {
        fs::read_to_string(lab.root.join("pushed")).ok().filter(|pushed| pushed.contains("web.trouble"))
    });
    drop(squatter);
    until("it is served again", || (lab.ok(&["web", "status"])["running"] == true).then_some(()));
    owner.page("/");
    assert_eq!(lab.notices().len(), 0);

    lab.ok(&["web", "stop"]);
    assert!(TcpStream::connect(&owner.listen).is_err());
    lab.ok(&["daemon", "restart"]);
    assert!(TcpStream::connect(&owner.listen).is_err() && lab.ok(&["status"])["web"].is_null());
    lab.ok(&["web", "start", "--listen", &owner.listen]);
    assert_eq!(owner.get("/").status, 401);
}

#[test]
fn it_listens_on_loopback_unless_the_owner_insists() {
    let lab = Lab::new();
    for flags in [["--listen", "0.0.0.0:0"], ["--listen", "192.0.2.1"], ["--url", "http://crew.example.org"]] {
        has(lab.refused("needs_confirmation", &[&["web", "start"][..], &flags].concat()), &["plain HTTP", "--yes"]);
    }
    lab.refused("bad_request", &["web", "start", "--url", "https://example.org/crew"]);
    assert_eq!(lab.ok(&["web", "status"])["running"], false);
    assert!(text(&lab.ok(&["web", "start"])["url"]).starts_with("http://127.0.0.1:"));
    let (listen, taken) = (own_port(), TcpListener::bind("127.0.0.1:0").unwrap());
    assert!(
        text(&lab.ok(&["web", "start", "--listen", &listen, "--url", "http://crew.example.org", "--yes"])["url"])
            .starts_with("http://crew.example.org/login/")
    );

    lab.ok(&["web", "start", "--url", "https://crew.example.org"]);
    lab.refused("cannot_listen", &["web", "start", "--listen", &taken.local_addr().unwrap().to_string()]);
    let (stranger, path) = link(&lab);
    let login = stranger.send(&format!("GET {path}"), &[("host", "crew.example.org")], "");
    has(login.header("set-cookie").unwrap(), &["; Secure"]);
}

#[test]
#[ignore = "needs zbarimg"]
fn the_qr_code_holds_the_link() {
    let lab = Lab::new();
    let words = lab.words(&["web", "start"]);
    assert_eq!(super::visitor::scan(&lab, &words), words.lines().find(|line| line.starts_with("http")).unwrap());
}
