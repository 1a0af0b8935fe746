//! The `network` list, with servers on loopback that stand in for other hosts.

use std::{
    io::{BufRead, BufReader, Write},
    net::{Shutdown, TcpListener},
    sync::mpsc,
    thread,
};

use super::{ATTEMPT, assert_attempts, attempts_as, confined, write_attempts};
use crate::lab::has;

/// Answers every request with "served". Returns its address, and the requests that it gets.
fn server(host: &str) -> (String, mpsc::Receiver<String>) {
    let (listener, (requests, received)) = (TcpListener::bind((host, 0)).unwrap(), mpsc::channel());
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let _ = client.write_all(b"HTTP/1.1 200 OK\r\n\r\nserved");
            let _ = client.shutdown(Shutdown::Write);
            let _ = requests.send(BufReader::new(client).lines().map_while(Result::ok).collect::<Vec<_>>().join("\n"));
        }
    });
    (address, received)
}

#[test]
fn with_a_list_only_its_hosts_the_providers_and_the_lanes_own_servers_are_reached() {
    let [(listed, _), (named, _), (providers, _), (other, _), (local, _)] =
        ["127.0.0.2", "127.0.0.1", "127.0.0.1", "127.0.0.3", "127.0.0.1"].map(server);
    let named = named.replace("127.0.0.1", "localhost");
    let reached = [
        format!("attempt tcp {listed}"),
        format!("attempt tcp {named}"),
        format!("attempt proxy 'CONNECT {named}'"),
        format!("attempt proxy 'GET http://{listed}/path'"),
        format!("attempt tcp {providers}"),
        "attempt own-tcp".into(),
        "attempt tcp $(cat \"$LAB/marks/address\")".into(),
    ];
    let direct = [format!("attempt tcp {other}"), format!("attempt tcp {local}"), format!("attempt udp {other}")];
    let refused =
        [&direct[..], &[format!("attempt proxy 'CONNECT {other}'"), format!("attempt proxy 'GET http://{local}/'")]]
            .concat();
    let list = format!("network = ['127.0.0.2', '{named}']");
    for (more, attempts, succeed) in [(&*list, &reached[..], true), (&list, &refused, false), ("", &direct, true)] {
        let lab = confined("");
        lab.write(
            "state folder/config.toml",
            lab.read("state folder/config.toml")
                .replace("\n[sandbox]", &format!("env.URL = 'http://{providers}/v1'\n\n[sandbox]")),
        );
        lab.confine(more);
        write_attempts(&lab, attempts);
        let serve = format!(
            "nightcrew shell open dev --shell bash; nightcrew shell run dev '{ATTEMPT} serve \"$LAB/marks/address\"'"
        );
        lab.script(
            "a",
            &format!("{serve}; until [ -s \"$LAB/marks/address\" ]; do sleep 0.02; done; {}", attempts_as("agent")),
        );
        lab.lead(&["a"]);
        lab.ok(&["task", "dispatch", "a"]);
        assert_attempts(&lab, "agent", attempts, succeed);
    }
}

#[test]
fn a_listed_host_is_reached_through_the_owners_own_proxy_whose_password_stays_outside() {
    let (proxy, requests) = server("127.0.0.1");
    let mut lab = confined("network = ['*.example.invalid']");
    lab.env.insert("HTTPS_PROXY".into(), format!("http://owner:w%40rd@{proxy}"));
    let attempts = [
        "attempt proxy 'CONNECT www.example.invalid:443'".into(),
        "! env | grep w%40rd".into(),
        format!("! attempt tcp {proxy}"),
    ];
    write_attempts(&lab, &attempts);
    lab.rule(&[&format!("a\ntest = {:?}", attempts_as("gate"))]);
    assert_attempts(&lab, "gate", &attempts, true);
    has(
        requests.recv().unwrap(),
        &["CONNECT www.example.invalid:443 HTTP/1.1", "Proxy-Authorization: Basic b3duZXI6d0ByZA=="],
    );
}
