//! The HTTP proxy through which confined programs reach the hosts of a `network` list by name.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, Shutdown, TcpListener, TcpStream},
    sync::Arc,
    thread,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use ureq::http::Uri;

use super::{Denial, denials::Denials, hosts};
use crate::Environment;

const LONGEST_HEAD: u64 = 64 << 10;

struct Proxy {
    hosts: Vec<String>,
    denials: Denials,
    /// The owner's, which may name a proxy of their own.
    environment: Environment,
}

/// The start of a request to the proxy.
#[derive(Debug, PartialEq)]
pub(super) struct Request {
    pub host: String,
    port: u16,
    is_tunnel: bool,
    /// The first line as a server takes it.
    line: String,
    /// The headers that are passed on, with the blank line after them.
    pub headers: Vec<u8>,
}

/// Serves for as long as this process lives. Returns the variables that send programs here.
pub(super) fn start(hosts: Vec<String>, denials: Denials, environment: Environment) -> io::Result<Environment> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let (url, proxy) = (format!("http://{}", listener.local_addr()?), Arc::new(Proxy { hosts, denials, environment }));
    thread::Builder::new().spawn(move || {
        for client in listener.incoming().flatten() {
            let proxy = proxy.clone();
            let _ = thread::Builder::new().spawn(move || proxy.serve(client));
        }
    })?;
    let own = "localhost,127.0.0.1,::1";
    let both_cases = [("http_proxy", &*url), ("https_proxy", &url), ("all_proxy", &url), ("no_proxy", own)]
        .into_iter()
        .flat_map(|(name, value)| [(name.to_owned(), value.to_owned()), (name.to_uppercase(), value.to_owned())]);
    Ok(both_cases.chain([("NODE_USE_ENV_PROXY".into(), "1".into())]).collect())
}

pub(super) fn parse(head: &[u8]) -> Option<Request> {
    let mut headers = [httparse::EMPTY_HEADER; 200];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(head).ok().filter(httparse::Status::is_complete)?;
    let (method, target) = (request.method?, request.path?.parse::<Uri>().ok()?);
    let is_tunnel = method == "CONNECT";
    let (host, port) =
        hosts::split(target.authority().filter(|_| is_tunnel || target.scheme_str() == Some("http"))?.as_str())?;
    let is_for_the_proxy = |name: &str| name.starts_with("proxy-") || name == "connection";
    let passed = request.headers.iter().filter(|header| !is_for_the_proxy(&header.name.to_lowercase()));
    let mut headers: Vec<u8> =
        passed.flat_map(|header| [header.name.as_bytes(), b": ", header.value, b"\r\n"].concat()).collect();
    // A second request on this connection could be meant for another host.
    headers.extend(if is_tunnel { &b"\r\n"[..] } else { b"Connection: close\r\n\r\n" });
    let line = format!("{method} {} HTTP/1.1\r\n", target.path_and_query().map_or("/", |path| path.as_str()));
    Some(Request { host, port: port.unwrap_or(80), is_tunnel, line, headers })
}

impl Proxy {
    fn serve(&self, mut client: TcpStream) -> io::Result<()> {
        let (mut reader, mut head) = (BufReader::new(client.try_clone()?), Vec::new());
        let mut limited = (&mut reader).take(LONGEST_HEAD);
        while limited.read_until(b'\n', &mut head)? > "\r\n".len() {}
        let mut refuse = |status: &str, text: String| {
            write!(client, "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{text}", text.len())
        };
        let Some(request) = parse(&head) else { return refuse("400 Bad Request", String::new()) };
        if !hosts::is_listed(&self.hosts, &request.host, request.port) {
            self.denials.add(Denial::Host(request.host.clone()));
            return refuse("403 Forbidden", format!("nightcrew's sandbox does not allow the host {}\n", request.host));
        }
        let mut server = match self.open(&request, &head) {
            Ok((server, is_answered)) if request.is_tunnel && !is_answered => {
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").map(|()| server)?
            }
            Ok((server, _)) => server,
            Err(error) => return refuse("502 Bad Gateway", format!("{}: {error}\n", request.host)),
        };
        let mut to_server = server.try_clone()?;
        thread::Builder::new().spawn(move || {
            let _ = io::copy(&mut reader, &mut to_server);
            to_server.shutdown(Shutdown::Write)
        })?;
        let _ = io::copy(&mut server, &mut client);
        client.shutdown(Shutdown::Both)
    }

    /// Connects, and sends what the other side has to hear first. Also says whether that side is the owner's proxy.
    fn open(&self, request: &Request, head: &[u8]) -> io::Result<(TcpStream, bool)> {
        let Some(next) = self.owners_proxy(request) else {
            let mut server = TcpStream::connect((request.host.as_str(), request.port))?;
            if !request.is_tunnel {
                server.write_all(&[request.line.as_bytes(), &request.headers].concat())?;
            }
            return Ok((server, false));
        };
        let mut server = TcpStream::connect((next.host().unwrap_or_default(), next.port_u16().unwrap_or(80)))?;
        let login = next.authority().and_then(|authority| authority.as_str().rsplit_once('@')).map(|(login, _)| {
            format!(
                "Proxy-Authorization: Basic {}\r\n",
                BASE64_STANDARD.encode(percent_decode_str(login).collect::<Vec<u8>>())
            )
        });
        let line = head.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
        server.write_all(&[line, login.unwrap_or_default().as_bytes(), &request.headers].concat())?;
        Ok((server, true))
    }

    fn owners_proxy(&self, request: &Request) -> Option<Uri> {
        let variable = |name: &str| self.environment.get(name).or(self.environment.get(&name.to_uppercase()));
        let mut exempt = variable("no_proxy").into_iter().flat_map(|list| list.split(','));
        let covers = |entry: &str| {
            entry == "*" || format!(".{}", request.host).ends_with(&format!(".{}", entry.trim_matches(['.', '*'])))
        };
        let url = variable(if request.is_tunnel { "https_proxy" } else { "http_proxy" })?;
        url.parse().ok().filter(|_| !exempt.any(|entry| covers(entry.trim())))
    }
}
